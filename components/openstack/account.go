package openstack

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// nameLimit is the same in every service.
const nameLimit = 255

var uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// idOrName returns a text as one of the two.
func idOrName(text string) (id, name string) {
	if uuid.MatchString(text) {
		return text, ""
	}
	return "", text
}

// account is OpenStack, opened for one cluster.
type account struct {
	*machines
	args      Args
	cluster   infra.Cluster
	projectID string
	// provider is that of the cluster's component, which pools use too, wherever they are declared.
	provider pulumi.ResourceOrInvokeOption

	// What has been looked up.
	existing    *existingNetwork
	external    *external
	zones       []string
	extraGroups map[string]string

	// DeclareNetwork sets the rest.
	shared     infra.Scope
	subnets    map[string]subnet
	groups     map[firewall.Source]pulumi.StringInput
	routedPods netip.Prefix
	// Servers are members of the balanced pools, or share the virtual address.
	balanced       map[int]*plain
	virtualAddress pulumi.StringInput
	serverGroup    *plain
}

func (c cloud) Open(ctx *pulumi.Context, cluster infra.Cluster) (infra.Account, error) {
	a, err := c.signIn(ctx, cluster)
	if err != nil {
		return nil, err
	}
	a.machines, err = connect(ctx, c.args, cluster, a.projectID)
	return a, err
}

func (c cloud) signIn(ctx *pulumi.Context, cluster infra.Cluster) (*account, error) {
	chosen, err := chooseProvider(ctx, c.args, cluster)
	if err != nil {
		return nil, err
	}
	a := &account{args: c.args, cluster: cluster, provider: cluster.Through(chosen), extraGroups: map[string]string{}}
	found, err := call[foundScope](ctx, a.provider, getAuthScope{Name: cluster.Name})
	if err != nil {
		return nil, fmt.Errorf("asking the OpenStack provider for its project; is OS_CLOUD set, or are OS_AUTH_URL and credentials? %w", err)
	}
	a.projectID = found.ProjectID
	return a, nil
}

// Home leaves out the region, which may be given or implied. In another one, the external network or the existing one differs.
func (a *account) Home() string { return "openstack, project " + a.projectID }

func (a *account) Survey(ctx *pulumi.Context, existing *infra.Existing, pools []infra.Hardware) (survey infra.Survey, err error) {
	if existing != nil {
		a.existing = &existingNetwork{account: a, Existing: *existing, known: map[string]knownSubnet{}, subnetsOf: map[string][]string{}}
		survey, err = a.existing.survey(ctx, pools)
	}
	if existing == nil || !a.cluster.PrivateAPI || a.args.FloatingNetwork != "" {
		err = errors.Join(err, a.findExternal(ctx))
	}
	return survey, errors.Join(err, a.checkAPIFloatingIP(ctx))
}

func (a *account) Place(ctx *pulumi.Context, network netip.Prefix, pool infra.Hardware) ([]string, error) {
	var f components.Findings
	if a.existing != nil {
		a.existing.place(ctx, &f, network, pool)
	}
	for _, group := range pool.SecurityGroups {
		a.findGroup(ctx, &f, pool, group)
	}
	if pool.PublicIP {
		if err := a.findExternal(ctx); err != nil {
			return nil, err
		}
	}
	if len(pool.Zones) > 0 && a.zones == nil {
		// A zone that is down is no fault of the configuration.
		for _, state := range []string{"available", "unavailable"} {
			found, err := call[foundZones](ctx, a.provider, getZones{State: state})
			if err != nil {
				return nil, fmt.Errorf("listing Nova's zones: %w", err)
			}
			a.zones = append(a.zones, found.Names...)
		}
	}
	for _, zone := range pool.Zones {
		if !slices.Contains(a.zones, zone) {
			f.Add(pool.Path("zones"), zone, "is not one of Nova's zones; use %s", strings.Join(a.zones, " or "))
		}
	}
	return pool.Zones, f.Err()
}

func (a *account) findGroup(ctx *pulumi.Context, f *components.Findings, pool infra.Hardware, group string) {
	if group == infra.Unknown {
		a.extraGroups[group] = group
	}
	if _, known := a.extraGroups[group]; known {
		return
	}
	var query getGroup
	if query.SecgroupID, query.Name = idOrName(group); query.Name != "" {
		query.TenantID = a.projectID
	}
	if found, err := call[foundID](ctx, a.provider, query); err != nil {
		f.Add(pool.Path("securityGroups"), group, "could not be found in this project: %v", err)
	} else {
		a.extraGroups[group] = found.ID
	}
}

func (a *account) FindImage(ctx *pulumi.Context, pool infra.Hardware) (infra.Image, error) {
	var f components.Findings
	if flavor, err := call[foundFlavor](ctx, a.provider, getFlavor{Name: pool.Types[0]}); err != nil {
		f.Add(pool.Path("machineType"), pool.Types[0], "could not be found; give a name from `openstack flavor list`: %v", err)
	} else if flavor.Disk == 0 && pool.RootVolume == nil {
		f.Add(pool.Path("rootVolume"), nil, "is required, because the flavor %s has no disk; give its size", pool.Types[0])
	}
	if pool.KeyPair != "" && pool.KeyPair != infra.Unknown {
		if _, err := call[foundID](ctx, a.provider, getKeyPair{Name: pool.KeyPair}); err != nil {
			f.Add(pool.Path("keyPair"), pool.KeyPair, "could not be found; give a name from `openstack keypair list`: %v", err)
		}
	}
	if uuid.MatchString(pool.Image) || pool.Image == infra.Unknown {
		return infra.Image{ID: pool.Image}, f.Err()
	}
	image, err := call[foundID](ctx, a.provider, getImage{Name: pool.Image, MostRecent: true})
	if err != nil {
		f.Add(pool.Path("image"), pool.Image, "could not be found; give a name or an id from `openstack image list`: %v", err)
	}
	return infra.Image{ID: image.ID}, f.Err()
}

func (a *account) nameOf(thing string) string { return a.cluster.NameOf(thing, nameLimit) }

// tags are in the form of Neutron and Octavia, which have no values.
func (a *account) tags() []string {
	tags := a.cluster.TagsWith(nil)
	var words []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		words = append(words, key+"="+tags[key])
	}
	return words
}
