package openstack

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// The cluster's records are tags of a port that has no address and is never attached. It
// goes with the cluster, and Pulumi never writes its tags after creating it.
const (
	recordsPort  = "records"
	recordPrefix = infra.TagPrefix + "record:"
)

func (a *account) declareRecords(networkID pulumi.StringInput) (pulumi.Resource, error) {
	return register[plain](a.shared, a.shared.Name(recordsPort), portArgs{
		Name: a.nameOf(recordsPort), NetworkID: networkID, AdminStateUp: new(false), NoFixedIP: true, NoSecurityGroups: true, Tags: a.tags(),
	}, madeOnce("tags"))
}

func (m *machines) Records(ctx context.Context) (map[string]string, error) {
	holder, err := m.port(ctx, m.cluster.NameOf(recordsPort, nameLimit))
	if holder == nil || err != nil {
		return nil, err
	}
	records := map[string]string{}
	for _, tag := range holder.Tags {
		if record, isRecord := strings.CutPrefix(tag, recordPrefix); isRecord {
			key, value, _ := strings.Cut(record, "=")
			records[key] = value
		}
	}
	return records, nil
}

func (m *machines) SetRecord(ctx context.Context, key, value string) error {
	m.recording.Lock()
	defer m.recording.Unlock()
	holder, err := m.port(ctx, m.cluster.NameOf(recordsPort, nameLimit))
	if err != nil {
		return err
	} else if holder == nil {
		return errors.New("the port that holds the records is gone")
	}
	start := recordPrefix + key + "="
	tags := append(slices.DeleteFunc(holder.Tags, func(tag string) bool { return strings.HasPrefix(tag, start) }), start+value)
	return attributestags.ReplaceAll(ctx, m.neutron, "ports", holder.ID, attributestags.ReplaceAllOpts{Tags: tags}).Err
}
