//go:build clouds

package tests

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
)

// actAsControllers makes what the cloud's controllers would for Services and a claim, and returns the volume's id.
func (m *moto) actAsControllers(t *testing.T, vpc string) string {
	ctx, owned := t.Context(), new("owned")
	nodes := must(m.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: where("tag-value", *owned)}))(t).SecurityGroups[0]
	var key *string
	for _, tag := range nodes.Tags {
		if strings.HasPrefix(*tag.Key, "kubernetes.io/cluster/") {
			key = tag.Key
		}
	}
	tags := func(kind types.ResourceType) []types.TagSpecification {
		return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: key, Value: owned}}}}
	}
	subnets := []string{*must(m.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: where("vpc-id", vpc)}))(t).Subnets[0].SubnetId}
	group := must(m.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: &vpc, GroupName: new("k8s-elb"), Description: new("a Service"), TagSpecifications: tags("security-group")}))(t).GroupId
	must(m.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: nodes.GroupId, IpPermissions: []types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group}}}},
	}))(t)
	must(m.classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new("classic"), Subnets: subnets, SecurityGroups: []string{*group}, Tags: []classictypes.Tag{{Key: key, Value: owned}},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
	}))(t)
	must(m.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{Name: new("service"), Type: "network", Subnets: subnets, Tags: []elbtypes.Tag{{Key: key, Value: owned}}}))(t)
	must(m.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: new("service"), VpcId: &vpc, Protocol: "TCP", Port: new(int32(30080)), Tags: []elbtypes.Tag{{Key: key, Value: owned}},
	}))(t)
	return *must(m.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new("eu-west-1b"), Size: new(int32(1)), TagSpecifications: tags("volume")}))(t).VolumeId
}

// actAsControllers makes a Service's load balancer and a claim's volume, whose id it returns, and a port that a killed run has left.
func (p *project) actAsControllers(t *testing.T) string {
	ctx, server := t.Context(), must(p.servers(t.Context()))(t)[0]
	id, link := server.Metadata["slipway:cluster"], must(every(ctx, ports.List(p.neutron, ports.ListOpts{DeviceID: server.ID}), ports.ExtractPorts))(t)[0]
	balancer := must(loadbalancers.Create(ctx, p.octavia, loadbalancers.CreateOpts{Name: "kube_service_lab-" + id + "_default_shop", VipSubnetID: link.FixedIPs[0].SubnetID}).Extract())(t)
	public := must(every(ctx, floatingips.List(p.neutron, nil), floatingips.ExtractFloatingIPs))(t)[0].FloatingNetworkID
	must(floatingips.Create(ctx, p.neutron, floatingips.CreateOpts{
		FloatingNetworkID: public, PortID: balancer.VipPortID, Description: "Floating IP for Kubernetes external service default/shop from cluster lab-" + id,
	}).Extract())(t)
	stray := must(ports.Create(ctx, p.neutron, ports.CreateOpts{Name: "stray", NetworkID: link.NetworkID}).Extract())(t)
	check(t, attributestags.Add(ctx, p.neutron, "ports", stray.ID, "slipway:cluster="+id).ExtractErr())
	return must(volumes.Create(ctx, p.cinder, volumes.CreateOpts{Size: 1, Metadata: map[string]string{"cinder.csi.openstack.org/cluster": "lab-" + id}}, nil).Extract())(t).ID
}
