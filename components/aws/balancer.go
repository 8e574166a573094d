package aws

import (
	"strconv"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/lb"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// balancer is one of the API's two load balancers. Nodes have a private one even
// when there is a public one: through that, losing a NAT gateway would cut them off.
type balancer struct {
	name   string
	public bool
}

var privateBalancer, publicBalancer = balancer{"private", false}, balancer{"public", true}

// balancersOf ends with the operator's.
func balancersOf(cluster infra.Cluster) []balancer {
	if cluster.PrivateAPI {
		return []balancer{privateBalancer}
	}
	return []balancer{privateBalancer, publicBalancer}
}

// nameIn is the name in AWS, which may not start with "internal-", as a cluster's may.
func (b balancer) nameIn(cluster infra.Cluster) string {
	return "api-" + cluster.NameOf(b.name, balancerNameLimit-len("api-"))
}

type targetGroup struct {
	name string
	arn  pulumi.StringOutput
}

func (a *account) declareAPI(network *infra.Network, spec infra.NetworkSpec, serverZones []string, zoneID string) error {
	var operatorHost pulumi.StringOutput
	for _, kind := range balancersOf(a.cluster) {
		declared, err := a.declareBalancer(kind, serverZones)
		if err != nil {
			return err
		}
		for _, port := range spec.Firewall.BalancedPorts() {
			listener, err := a.declareListener(kind, declared, port)
			if err != nil {
				return err
			}
			network.Ready = append(network.Ready, listener)
		}
		if operatorHost = declared.DnsName; !kind.public {
			network.PrivateHost = declared.DnsName
		}
	}
	network.Endpoint = operatorHost.ApplyT(infra.EndpointAt).(pulumi.StringOutput)
	if spec.DNS == nil {
		return nil
	}
	records, err := a.declareNames(*spec.DNS, zoneID, operatorHost, network.PrivateHost)
	network.Ready = append(network.Ready, records...)
	return err
}

func (a *account) declareBalancer(kind balancer, serverZones []string) (*lb.LoadBalancer, error) {
	s := a.shared
	has, err := a.balancerSubnets(s.Ctx.Context(), kind)
	if err != nil {
		return nil, err
	}
	subnets, err := a.vpc.forBalancer(kind.public, serverZones, has)
	if err != nil {
		return nil, err
	}
	ids, routed := idsOf(subnets)
	return lb.NewLoadBalancer(s.Ctx, s.Name("api", kind.name), &lb.LoadBalancerArgs{
		Name: pulumi.String(kind.nameIn(a.cluster)), LoadBalancerType: pulumi.String("network"), Internal: pulumi.Bool(!kind.public),
		Subnets: ids, SecurityGroups: pulumi.StringArray{a.groups[firewall.LoadBalancer]},
		EnableCrossZoneLoadBalancing: pulumi.Bool(true), Tags: a.tags("api-" + kind.name),
	}, s.After(routed...))
}

func (a *account) declareListener(kind balancer, declared *lb.LoadBalancer, port int) (*lb.Listener, error) {
	s, name := a.shared, kind.name+"-"+strconv.Itoa(port)
	group, err := lb.NewTargetGroup(s.Ctx, s.Name("api", name), &lb.TargetGroupArgs{
		Name: pulumi.String(a.cluster.NameOf(name, balancerNameLimit)), VpcId: a.vpc.id(), Protocol: pulumi.String("TCP"), Port: pulumi.Int(port),
		// With the client's address kept, a server could not reach itself through the load balancer.
		PreserveClientIp: pulumi.String("false"),
		// A leaving server has this long to close its connections in good order.
		DeregistrationDelay: pulumi.Int(120), ConnectionTermination: pulumi.Bool(true),
		HealthCheck: lb.TargetGroupHealthCheckArgs{
			Protocol: pulumi.String("HTTPS"), Port: pulumi.String(strconv.Itoa(firewall.APIPort)), Path: pulumi.String("/readyz"), Matcher: pulumi.String("200"),
			Interval: pulumi.Int(10), Timeout: pulumi.Int(6), HealthyThreshold: pulumi.Int(2), UnhealthyThreshold: pulumi.Int(2),
		},
		Tags: a.tags("api-" + name),
	}, s.Common)
	if err != nil {
		return nil, err
	}
	a.targets = append(a.targets, targetGroup{name, group.Arn})
	return lb.NewListener(s.Ctx, s.Name("api", name), &lb.ListenerArgs{
		LoadBalancerArn: declared.Arn, Protocol: pulumi.String("TCP"), Port: pulumi.Int(port), Tags: a.tags("api-" + name),
		DefaultActions: lb.ListenerDefaultActionArray{lb.ListenerDefaultActionArgs{Type: pulumi.String("forward"), TargetGroupArn: group.Arn}},
	}, s.Common)
}
