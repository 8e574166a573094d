package components

import (
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// textOf reads an id that is plain, or that a resolver has made so.
func textOf(input pulumi.StringInput) string {
	switch plain := input.(type) {
	case nil:
		return ""
	case pulumi.String:
		return string(plain)
	default:
		return infra.Unknown
	}
}

// textsOf returns a set, so that the order of ids means nothing.
func textsOf(inputs []pulumi.StringInput) []string {
	var texts []string
	for _, input := range inputs {
		texts = append(texts, textOf(input))
	}
	return asSet(texts)
}

// resolver waits for ids that the same program creates. Zones, ranges and
// generations follow from them, and those decide which resources exist.
type resolver struct {
	ctx *pulumi.Context
	// sources are the resources that the ids came from, which must outlive the cluster's.
	sources []pulumi.Resource
	err     error
}

// one leaves an id as it is when a preview cannot know it.
func (r *resolver) one(input pulumi.StringInput) pulumi.StringInput {
	if textOf(input) != infra.Unknown {
		return input
	}
	result, err := internals.UnsafeAwaitOutput(r.ctx.Context(), input.ToStringOutput())
	r.sources, r.err = append(r.sources, result.Dependencies...), errors.Join(r.err, err)
	if text, isText := result.Value.(string); result.Known && isText {
		return pulumi.String(text)
	}
	if err == nil && !r.ctx.DryRun() {
		r.err = errors.Join(r.err, errors.New("an id in the arguments has no value, because its resource was not created"))
	}
	return input
}

func (r *resolver) list(inputs []pulumi.StringInput) []pulumi.StringInput {
	inputs = slices.Clone(inputs)
	for i := range inputs {
		inputs[i] = r.one(inputs[i])
	}
	return inputs
}

func (r *resolver) pool(p PoolArgs) PoolArgs {
	p.Image, p.NetworkID, p.InstanceProfile, p.KeyPair = r.one(p.Image), r.one(p.NetworkID), r.one(p.InstanceProfile), r.one(p.KeyPair)
	p.SubnetIDs, p.SecurityGroups = r.list(p.SubnetIDs), r.list(p.SecurityGroups)
	return p
}

func (r *resolver) cluster(args ClusterArgs) ClusterArgs {
	if e := args.Network.Existing; e != nil {
		args.Network.Existing = &ExistingNetworkArgs{r.one(e.NetworkID), r.list(e.NodeSubnetIDs), r.list(e.APISubnetIDs), r.list(e.PublicSubnetIDs)}
	}
	if s3 := args.Etcd.Snapshots.S3; s3 != nil {
		s3 = new(*s3)
		s3.Bucket, s3.AccessKey, s3.SecretKey = r.one(s3.Bucket), r.one(s3.AccessKey), r.one(s3.SecretKey)
		args.Etcd.Snapshots.S3 = s3
	}
	args.DNS.ZoneID, args.Nodes, args.NodePools = r.one(args.DNS.ZoneID), r.pool(args.Nodes), mapValues(args.NodePools, r.pool)
	return args
}
