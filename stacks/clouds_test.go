package stacks

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

const threePools = `firewall:
  apiFrom: [198.51.100.0/24, 192.0.2.7]
  rules: {web: {ports: 80, from: [cluster, 0.0.0.0/0], pools: [c, a]}, db: {ports: 5432, from: [servers]}}
nodePools:
  control: {roles: [controlplane, etcd], count: 3, zones: [eu-west-1b, eu-west-1c]}
  a: {count: 2}
  b: {count: 2}
  c: {count: 2}
`

var founderDeadline = regexp.MustCompile(`FOUND_UNTIL='?\d+`)

// snapshot returns each resource's inputs by its id.
func (e *engine) snapshot(t *testing.T, mirror, keys string) map[string]map[string]any {
	t.Helper()
	if err := e.run(mirror, keys); err != nil {
		t.Fatal(err)
	}
	all := map[string]map[string]any{}
	for _, r := range e.resources {
		for _, key := range []string{"userData", "userDataBase64"} {
			if r.text(key) != "" {
				r.inputs[key] = founderDeadline.ReplaceAllString(unpacked(t, r.text(key)), "")
			}
		}
		if _, twice := all[r.token+r.name]; twice {
			t.Fatalf("%s is declared twice", r.id())
		}
		all[r.token+r.name] = r.inputs
	}
	return all
}

// differences lists what is gone or changed, and not what is new.
func differences(before, after map[string]map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(id string) bool { return reflect.DeepEqual(before[id], after[id]) })
}

func TestAnEditTouchesOnlyWhatItNames(t *testing.T) {
	mirror := emptyClouds(t)
	for cloud, own := range cloudKeys {
		e, keys := newEngine(), own+threePools
		before := e.snapshot(t, mirror, keys)

		reordered := e.snapshot(t, mirror, strings.NewReplacer(
			"198.51.100.0/24, 192.0.2.7", "192.0.2.7, 198.51.100.0/24", "[c, a]", "[a, c]", "eu-west-1b, eu-west-1c", "eu-west-1c, eu-west-1b",
			"cluster, 0.0.0.0/0", "0.0.0.0/0, cluster", "  a: {count: 2}\n", "").Replace(keys)+"  a: {count: 2}\n")
		if changed := append(differences(before, reordered), differences(reordered, before)...); len(changed) > 0 {
			t.Errorf("%s: reordering changes %q", cloud, changed)
		}

		gone := differences(before, e.snapshot(t, mirror, strings.Replace(keys, "  b: {count: 2}\n", "", 1)))
		if len(gone) == 0 || slices.ContainsFunc(gone, func(id string) bool { return !strings.Contains(id+"-", "-b-") }) {
			t.Errorf("%s: removing pool b changes %q", cloud, gone)
		}

		moved := differences(before, e.snapshot(t, mirror, strings.Replace(keys, "[eu-west-1b,", "[eu-west-1a, eu-west-1d, eu-west-1b,", 1)))
		// In an empty cloud the servers are all still to be placed.
		if slices.ContainsFunc(moved, func(id string) bool {
			return !strings.Contains(id, ":Instance") && !strings.Contains(id, ":LoadBalancer")
		}) {
			t.Errorf("%s: adding zones changes %q", cloud, moved)
		}
	}
}

func TestDerivedNamesFitAndStayDistinct(t *testing.T) {
	mirror, seen := emptyClouds(t), map[string]bool{}
	limits := map[string]int{"LoadBalancer": 32, "TargetGroup": 32, "Role": 64, "InstanceProfile": 128, "LaunchTemplate": 128, "Group": 255, "SecurityGroup": 255}
	long, valid := "internal-"+strings.Repeat("a-", 15), regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	// The last two are namesakes in one account.
	for _, name := range []string{"a", long + "x", long + "y", long + "y"} {
		e := newEngine()
		e.snapshot(t, mirror, fmt.Sprintf("%s%s  %[3]sx: {}\n  %[3]sy: {}\nname: %s", cloudKeys["aws"], threePools, long, name))
		for kind, limit := range limits {
			for _, r := range e.all(kind) {
				derived := r.text("name")
				if len(derived) > limit || !valid.MatchString(derived) || seen[kind+derived] || kind == "LoadBalancer" && strings.HasPrefix(derived, "internal-") {
					t.Errorf("%s is called %q", r.id(), derived)
				}
				seen[kind+derived] = true
			}
		}
	}
}

// keysOfSize do not compress.
func keysOfSize(count int) string {
	var lines []string
	for range count {
		public, _, _ := ed25519.GenerateKey(nil)
		key, _ := ssh.NewPublicKey(public)
		lines = append(lines, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
	}
	return strings.Join(lines, ", ")
}

func TestUserdataThatIsTooLargeIsNeverSent(t *testing.T) {
	mirror := emptyClouds(t)
	for cloud, limit := range map[string]int{"aws": 16384, "openstack": 49149} {
		// Bisects to the largest that passes, which must fit too once it has its real keys and names.
		fits, fails := 100, 2000
		for fails-fits > 1 {
			e, count := newEngine(), (fits+fails)/2
			err := e.run(mirror, cloudKeys[cloud]+strings.Replace(threePools, "count: 3,", "count: 3, sshKeys: ["+keysOfSize(count)+"],", 1))
			if err == nil {
				fits = count
				for _, r := range e.all("Instance") {
					if packed, _ := base64.StdEncoding.DecodeString(r.text("userData") + r.text("userDataBase64")); len(packed) > limit {
						t.Errorf("%s: %d bytes were sent", cloud, len(packed))
					}
				}
				continue
			}
			fails = count
			if !regexp.MustCompile(fmt.Sprintf(`nodePools.control: has \d+ bytes of userdata.* is %d`, limit)).MatchString(err.Error()) || len(e.resources) > 0 {
				t.Fatalf("%s: %d resources were declared before: %v", cloud, len(e.resources), err)
			}
		}
		if fits == 100 || fails == 2000 {
			t.Errorf("%s: %d keys fit, and %d do not", cloud, fits, fails)
		}
	}
}

func TestPodsCannotReachTheMetadataService(t *testing.T) {
	mirror := emptyClouds(t)
	for cloud, own := range cloudKeys {
		rendered := 0
		for id, inputs := range newEngine().snapshot(t, mirror, own+threePools) {
			text, _ := cmp.Or(inputs["userData"], inputs["userDataBase64"]).(string)
			if text == "" {
				continue
			}
			rendered++
			for _, address := range []string{"169.254.169.254", "fd00:ec2::254", "fe80::a9fe:a9fe"} {
				if !strings.Contains(text, "-A SLIPWAY-FORWARD -d "+address+" -j DROP") {
					t.Errorf("%s: %s forwards to %s", cloud, id, address)
				}
			}
		}
		if rendered < 6 {
			t.Errorf("%s: only %d resources have userdata", cloud, rendered)
		}
	}
}

func TestTheSDKAndTheProviderMustAgree(t *testing.T) {
	mirror := emptyClouds(t)
	for cloud, own := range cloudKeys {
		e := newEngine()
		e.account = "other"
		if err := e.run(mirror, own+threePools); err == nil || !strings.Contains(err.Error(), "other, and Slipway's own client") {
			t.Errorf("%s: %v", cloud, err)
		}
	}
}

func TestADeployedStackCannotMove(t *testing.T) {
	mirror, e := emptyClouds(t), newEngine()
	e.snapshot(t, mirror, cloudKeys["aws"]+threePools)
	for keys, want := range map[string]string{
		cloudKeys["openstack"]:                              `cloud: "openstack, project project" cannot replace "aws, account 123456789012, region eu-west-1"`,
		cloudKeys["aws"] + "network: {cidr: 10.1.0.0/16}\n": `network.cidr: "10.1.0.0/16" cannot replace "10.0.0.0/16"`,
		cloudKeys["aws"] + "network: {privateApi: true}\n":  `network.privateApi: "true" cannot replace ""`,
	} {
		if err := e.run(mirror, keys+threePools); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestCloudFindings(t *testing.T) {
	const pools = "nodePools: {control: {roles: [controlplane, etcd]}, w: {%s}}\n"
	const api = "firewall: {apiFrom: [192.0.2.7]}\n"
	aws, openstack := cloudKeys["aws"]+api, cloudKeys["openstack"]+api
	for _, c := range []struct{ keys, pool, want string }{
		{"cloud: aws\n", "", "firewall.apiFrom: is required on cloud aws"},
		{"cloud: aws\n", "", "nodePools.w.machineType: is required on cloud aws"},
		{"cloud: openstack\n", "", "nodePools.w.image: is required on cloud openstack"},
		{"cloud: local\n", "machineType: x", "nodePools.w.machineType: does not apply to cloud local"},
		{openstack, "spot: true", "nodePools.w.spot: does not apply to cloud openstack"},
		{openstack, "rootVolume: {type: ssd}", "nodePools.w.rootVolume.size: is required"},
		{openstack, "subnetIds: [s]", "nodePools.w.subnetIds: needs network.existing"},
		{openstack + "aws: {nat: none}\n", "", "aws: does not apply to cloud openstack"},
		{openstack + "openstack: {loadBalancer: haproxy}\n", "", `openstack.loadBalancer: "haproxy" is not known`},
		{openstack + "openstack: {caCert: /etc/ca.pem}\n", "", "openstack.caCert: is not a certificate"},
		{openstack + "tags: {a/b: c}\n", "", "is not a key that Nova takes"},
		{openstack, "zones: [mars]", `nodePools.w.zones: "mars" is not one of Nova's zones`},
		{aws, "zones: [us-east-1a]", `nodePools.w.zones: "us-east-1a" is not a zone of eu-west-1`},
		{aws, "machineTypes: [t3.large]", "nodePools.w.machineTypes: is for spot pools"},
		{aws, "image: ubuntu", `nodePools.w.image: "ubuntu" is not an AMI's id`},
		{aws, "arch: arm64", `nodePools.w.machineType: "t3.large" cannot run arm64`},
		{aws, "rootVolume: {device: /dev/xvda}", "is not the image's root device, which would stay unencrypted"},
		{aws, "securityGroups: ['']", "nodePools.w.securityGroups[0]: is empty"},
		{aws + "aws: {nat: none}\n", "", "nodePools.w.publicIp: is required with aws.nat none"},
		{aws + "network: {cidr: 10.0.0.0/24}\n", "", "use /16 to /21"},
		{aws + "network: {existing: {networkId: vpc-1}}\n", "", "network.existing.nodeSubnetIds: is required on cloud aws"},
		{aws + "tags: {Name: x}\n", "", "tags.Name: is set by Slipway"},
		{aws + "dns: {apiName: api}\n", "", "dns.zone: is required with the other dns keys"},
		{aws + "dns: {zone: example.org, apiName: api.example.com.}\n", "", `dns.apiName: "api.example.com" is not a name below example.org`},
		{"cloud: aws\nnodes: {spot: true}\n", "", "nodePools.control.spot: true would let the cloud take etcd's quorum away"},
	} {
		e := newEngine()
		if err := e.run(emptyClouds(t), c.keys+fmt.Sprintf(pools, c.pool)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
		if slices.ContainsFunc(e.resources, func(d declared) bool { return !strings.HasPrefix(d.token, "slipway:") }) {
			t.Errorf("%q came after something was declared", c.want)
		}
	}
}
