package aws

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// The cluster's records are tags of a security group that guards nothing. It costs
// nothing, goes with the cluster, and Pulumi never writes its tags after creating it.
const (
	recordsGroup = "records"
	recordPrefix = infra.TagPrefix + "record:"
	// maxPoolsAndTags is what Slipway's own tags and records leave of 50. Each pool has a record.
	maxPoolsAndTags = 43
	recordTimeout   = 2 * time.Minute
)

func (a *account) declareRecords() (pulumi.Resource, error) {
	return a.newGroup(a.shared, a.shared.Name(recordsGroup), recordsGroup, a.tags(recordsGroup), pulumi.IgnoreChanges([]string{"tags", "tagsAll"}))
}

// readRecords returns no id if there is no group yet.
func (m *machines) readRecords(ctx context.Context) (id *string, records map[string]string, err error) {
	found, err := m.ec2.DescribeSecurityGroups(ctx,
		&ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("group-name", m.cluster.NameOf(recordsGroup, nameLimit))}})
	if err != nil {
		return nil, nil, err
	}
	records = map[string]string{}
	for _, group := range found.SecurityGroups {
		id = group.GroupId
		for key, value := range tagMap(group.Tags) {
			if name, isRecord := strings.CutPrefix(key, recordPrefix); isRecord {
				records[name] = value
			}
		}
	}
	return id, records, nil
}

func (m *machines) Records(ctx context.Context) (map[string]string, error) {
	_, records, err := m.readRecords(ctx)
	return records, err
}

// SetRecord returns once the record can be read, since EC2 shows changes only after a while.
func (m *machines) SetRecord(ctx context.Context, key, value string) error {
	return infra.Await(ctx, recordTimeout, "EC2 to show it", func() (bool, error) {
		id, records, err := m.readRecords(ctx)
		if err != nil || id == nil || records[key] == value {
			return id != nil, err
		}
		_, err = m.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*id}, Tags: []types.Tag{{Key: new(recordPrefix + key), Value: &value}}})
		return false, err
	})
}
