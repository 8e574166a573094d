// Command slipway is the Pulumi program: it builds the cluster that the stack's configuration describes.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/stacks"
)

func main() {
	pulumi.Run(stacks.Run)
}
