package stacks

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
)

// componentName is part of every URN, and so must not follow a key that can be edited.
const componentName = "cluster"

// Run is the Pulumi program. It also serves as an inline program of the Automation API.
func Run(ctx *pulumi.Context) error {
	stack, err := loadFromEngine(ctx)
	if err != nil {
		return withoutSecrets(ctx, err)
	}
	cluster, err := components.NewClusterComponent(ctx, componentName, &stack.config.ClusterArgs)
	if err != nil {
		return withoutSecrets(ctx, err)
	}
	pools, groups := pulumi.Map{}, pulumi.StringMap{}
	for name, pool := range cluster.NodePools {
		pools[name] = pulumi.Map{"generation": pool.Generation, "machines": pool.Machines, "group": pool.Group}
		groups[name] = pool.SecurityGroupID
	}
	ctx.Export("kubeconfig", cluster.Kubeconfig)
	ctx.Export("apiEndpoint", cluster.APIEndpoint)
	ctx.Export("caCertificate", cluster.CACertificate)
	ctx.Export("certificatesExpire", cluster.CertificatesExpire)
	ctx.Export("networkId", cluster.NetworkID)
	ctx.Export("subnetIds", cluster.SubnetIDs)
	ctx.Export("securityGroupIds", groups)
	ctx.Export("nodePools", pools)
	return nil
}
