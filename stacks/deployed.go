package stacks

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
)

// Target names a deployed stack of this program. Its backend and passphrase are those of the Pulumi CLI.
type Target struct {
	// Stack is its name, and Folder has Pulumi.yaml.
	Stack, Folder string
	// ConfigFile takes the place of the stack's own, if it is set.
	ConfigFile string
}

// Diagnose looks at the stack's cluster, and changes nothing.
func Diagnose(ctx context.Context, target Target) (found components.Diagnosis, err error) {
	err = target.use(ctx, func(cluster *components.Deployed) error {
		found = cluster.Diagnose(ctx)
		return nil
	})
	return found, err
}

// Destroy sweeps what the stack's cluster made for itself, and then runs `pulumi destroy`, whose output goes to progress.
func Destroy(ctx context.Context, target Target, progress io.Writer) (swept components.Swept, err error) {
	stack, err := auto.SelectStackLocalSource(ctx, target.Stack, target.Folder)
	if err != nil {
		return swept, err
	}
	// A sweep cannot be undone, so what Pulumi would refuse, such as a protected resource, comes first.
	if _, err := stack.PreviewDestroy(ctx, optdestroy.ConfigFile(target.ConfigFile)); err != nil {
		return swept, fmt.Errorf("nothing was deleted, because Pulumi would not destroy the stack: %w", err)
	}
	err = target.use(ctx, func(cluster *components.Deployed) (err error) {
		swept, err = cluster.Sweep(ctx)
		return err
	})
	if err == nil {
		_, err = stack.Destroy(ctx, optdestroy.ConfigFile(target.ConfigFile), optdestroy.ProgressStreams(progress), optdestroy.SuppressOutputs())
	}
	return swept, err
}

// use opens the cluster in a preview.
func (t Target) use(ctx context.Context, work func(*components.Deployed) error) error {
	outcome := make(chan error, 1)
	stack, err := auto.SelectStackLocalSource(ctx, t.Stack, t.Folder, auto.Program(func(program *pulumi.Context) error {
		loaded, err := loadFromEngine(program)
		var cluster *components.Deployed
		if err == nil {
			cluster, err = components.OpenDeployed(program, componentName, &loaded.config.ClusterArgs)
		}
		if err == nil {
			err = work(cluster)
		}
		outcome <- withoutSecrets(program, err)
		// Otherwise Pulumi would go on to plan the deletion of all the rest.
		return errors.New("this preview only opens the cluster")
	}))
	if err != nil {
		return err
	}
	_, err = stack.Preview(ctx, optpreview.ConfigFile(t.ConfigFile))
	select {
	case result := <-outcome:
		return result
	default:
		return err
	}
}
