package aws

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

const canonical, debian = "099720109477", "136693071363"

// officialImages are by OS. A name holds %s for amd64 or arm64.
var officialImages = map[string]struct{ owner, name string }{
	"ubuntu-24.04": {canonical, "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-%s-server-*"},
	"ubuntu-22.04": {canonical, "ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-%s-server-*"},
	"ubuntu-20.04": {canonical, "ubuntu/images/hvm-ssd/ubuntu-focal-20.04-%s-server-*"},
	"debian-12":    {debian, "debian-12-%s-*"},
	"debian-13":    {debian, "debian-13-%s-*"},
}

// architectures has EC2's names.
var architectures = map[string]string{"amd64": "x86_64", "arm64": "arm64"}

func (a *account) FindImage(ctx *pulumi.Context, pool infra.Hardware) (infra.Image, error) {
	var f components.Findings
	arch := architectures[pool.Arch]
	for _, name := range pool.Types {
		if found, err := ec2.GetInstanceType(ctx, &ec2.GetInstanceTypeArgs{InstanceType: name}, a.provider); err != nil {
			f.Add(pool.Path("machineType"), name, "could not be found in %s: %v", a.region, err)
		} else if !slices.Contains(found.SupportedArchitectures, arch) {
			f.Add(pool.Path("machineType"), name, "cannot run %s; change the pool's arch, or its type", pool.Arch)
		}
	}
	if pool.Image == infra.Unknown {
		return infra.Image{ID: pool.Image, RootDevice: pool.Image}, f.Err()
	}

	official := officialImages[pool.OS]
	query := &ec2.LookupAmiArgs{
		// Publishers deprecate all images of an old release, which still boot.
		MostRecent: new(true), IncludeDeprecated: new(true), Owners: []string{official.owner},
		Filters: []ec2.GetAmiFilter{{Name: "name", Values: []string{fmt.Sprintf(official.name, pool.Arch)}}},
	}
	if pool.Image != "" {
		query.Owners, query.Filters = nil, []ec2.GetAmiFilter{{Name: "image-id", Values: []string{pool.Image}}}
	}
	found, err := ec2.LookupAmi(ctx, query, a.provider)
	switch {
	case err != nil && pool.Image == "":
		f.Add(pool.Path("os"), pool.OS, "has no official %s image that could be found in %s; set image: %v", pool.Arch, a.region, err)
	case err != nil:
		f.Add(pool.Path("image"), pool.Image, "could not be found in %s: %v", a.region, err)
	case found.Architecture != arch:
		f.Add(pool.Path("image"), found.ImageId, "is for %s; change the pool's arch, or its image", found.Architecture)
	case pool.RootVolume != nil && cmp.Or(pool.RootVolume.Device, found.RootDeviceName) != found.RootDeviceName:
		f.Add(pool.Path("rootVolume.device"), pool.RootVolume.Device, "is not the image's root device, which would stay unencrypted; use %s", found.RootDeviceName)
	default:
		return infra.Image{ID: found.ImageId, RootDevice: found.RootDeviceName}, f.Err()
	}
	return infra.Image{}, f
}
