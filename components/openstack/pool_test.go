package openstack

import (
	"net/netip"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// pairs receives each port's allowed address pairs.
type pairs chan string

func (p pairs) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	if args.TypeToken == (portArgs{}).token() {
		p <- args.Inputs["allowedAddressPairs"].String()
	}
	return args.Name, resource.NewPropertyMapFromMap(map[string]any{"allFixedIps": []any{"10.0.0.9"}}), nil
}

func (pairs) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

// No CNI that Slipway installs routes pods natively yet, so no stack reaches this.
func TestPortsAdmitRoutedPods(t *testing.T) {
	ports := make(pairs, 1)
	err := pulumi.RunErr(func(ctx *pulumi.Context) error {
		prepared, err := pulumi.NewStash(ctx, "prepared", &pulumi.StashArgs{Input: pulumi.Int(1)})
		if err != nil {
			return err
		}
		a := &account{
			provider: pulumi.Parent(prepared), cluster: infra.Cluster{Name: "shop"}, routedPods: netip.MustParsePrefix("10.42.0.0/16"),
			subnets: map[string]subnet{workersSubnet: {id: pulumi.String("subnet"), networkID: pulumi.String("network")}},
		}
		a.shared = infra.NewScope(ctx, "shop", a.provider, nil)
		if _, err := a.declareSharedGroups(infra.NetworkSpec{}); err != nil {
			return err
		}
		pool, err := a.DeclarePool(ctx, "workers", infra.PoolSpec{Hardware: infra.Hardware{Types: []string{"large"}}, Prepared: prepared})
		if err != nil {
			return err
		}
		_, err = pool.DeclareMachine(infra.MachineSpec{Slot: rollout.Slot{Name: "worker"}, Userdata: pulumi.String("").ToStringOutput(), Turn: after(prepared)})
		return err
	}, pulumi.WithMocks("project", "stack", ports))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := <-ports, "{[{map[ipAddress:{10.42.0.0/16}]}]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
