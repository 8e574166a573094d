package main

import "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"

// table maps Terraform's names to the official plugin's tokens, both without the provider's name.
type table struct {
	resources, functions map[string]string
	// fields holds the inputs that the official plugin names or shapes by hand.
	fields map[string]map[string]*info.Schema
}

var packages = map[string]table{
	"aws": {
		resources: map[string]string{
			"autoscaling_group":               "autoscaling/group:Group",
			"ec2_tag":                         "ec2/tag:Tag",
			"eip":                             "ec2/eip:Eip",
			"iam_instance_profile":            "iam/instanceProfile:InstanceProfile",
			"iam_role":                        "iam/role:Role",
			"iam_role_policy":                 "iam/rolePolicy:RolePolicy",
			"iam_role_policy_attachment":      "iam/rolePolicyAttachment:RolePolicyAttachment",
			"instance":                        "ec2/instance:Instance",
			"internet_gateway":                "ec2/internetGateway:InternetGateway",
			"launch_template":                 "ec2/launchTemplate:LaunchTemplate",
			"lb":                              "lb/loadBalancer:LoadBalancer",
			"lb_listener":                     "lb/listener:Listener",
			"lb_target_group":                 "lb/targetGroup:TargetGroup",
			"lb_target_group_attachment":      "lb/targetGroupAttachment:TargetGroupAttachment",
			"nat_gateway":                     "ec2/natGateway:NatGateway",
			"route":                           "ec2/route:Route",
			"route53_record":                  "route53/record:Record",
			"route_table":                     "ec2/routeTable:RouteTable",
			"route_table_association":         "ec2/routeTableAssociation:RouteTableAssociation",
			"security_group":                  "ec2/securityGroup:SecurityGroup",
			"subnet":                          "ec2/subnet:Subnet",
			"vpc":                             "ec2/vpc:Vpc",
			"vpc_dhcp_options":                "ec2/vpcDhcpOptions:VpcDhcpOptions",
			"vpc_dhcp_options_association":    "ec2/vpcDhcpOptionsAssociation:VpcDhcpOptionsAssociation",
			"vpc_security_group_egress_rule":  "vpc/securityGroupEgressRule:SecurityGroupEgressRule",
			"vpc_security_group_ingress_rule": "vpc/securityGroupIngressRule:SecurityGroupIngressRule",
		},
		functions: map[string]string{
			"ami":                "ec2/getAmi:getAmi",
			"availability_zones": "index/getAvailabilityZones:getAvailabilityZones",
			"caller_identity":    "index/getCallerIdentity:getCallerIdentity",
			"ec2_instance_type":  "ec2/getInstanceType:getInstanceType",
			"region":             "index/getRegion:getRegion",
			"route53_zone":       "route53/getZone:getZone",
			"subnet":             "ec2/getSubnet:getSubnet",
			"vpc":                "ec2/getVpc:getVpc",
		},
		fields: map[string]map[string]*info.Schema{
			"security_group": {"ingress": {Name: "ingress"}, "egress": {Name: "egress"}},
		},
	},
	"openstack": {
		resources: map[string]string{
			"blockstorage_volume_v3":             "blockstorage/volume:Volume",
			"compute_instance_v2":                "compute/instance:Instance",
			"compute_servergroup_v2":             "compute/serverGroup:ServerGroup",
			"dns_recordset_v2":                   "dns/recordSet:RecordSet",
			"lb_listener_v2":                     "loadbalancer/listener:Listener",
			"lb_loadbalancer_v2":                 "loadbalancer/loadBalancer:LoadBalancer",
			"lb_member_v2":                       "loadbalancer/member:Member",
			"lb_monitor_v2":                      "loadbalancer/monitor:Monitor",
			"lb_pool_v2":                         "loadbalancer/pool:Pool",
			"networking_floatingip_associate_v2": "networking/floatingIpAssociate:FloatingIpAssociate",
			"networking_floatingip_v2":           "networking/floatingIp:FloatingIp",
			"networking_network_v2":              "networking/network:Network",
			"networking_port_v2":                 "networking/port:Port",
			"networking_router_interface_v2":     "networking/routerInterface:RouterInterface",
			"networking_router_v2":               "networking/router:Router",
			"networking_secgroup_rule_v2":        "networking/secGroupRule:SecGroupRule",
			"networking_secgroup_v2":             "networking/secGroup:SecGroup",
			"networking_subnet_v2":               "networking/subnet:Subnet",
		},
		functions: map[string]string{
			"compute_availability_zones_v2": "compute/getAvailabilityZones:getAvailabilityZones",
			"compute_flavor_v2":             "compute/getFlavor:getFlavor",
			"compute_keypair_v2":            "compute/getKeypair:getKeypair",
			"dns_zone_v2":                   "dns/getDnsZone:getDnsZone",
			"identity_auth_scope_v3":        "identity/getAuthScope:getAuthScope",
			"images_image_v2":               "images/getImage:getImage",
			"networking_floatingip_v2":      "networking/getFloatingIp:getFloatingIp",
			"networking_network_v2":         "networking/getNetwork:getNetwork",
			"networking_secgroup_v2":        "networking/getSecGroup:getSecGroup",
			"networking_subnet_ids_v2":      "networking/getSubnetIdsV2:getSubnetIdsV2",
			"networking_subnet_v2":          "networking/getSubnet:getSubnet",
		},
		fields: map[string]map[string]*info.Schema{
			"compute_servergroup_v2": {"policies": {Name: "policies", MaxItemsOne: new(true)}},
		},
	},
}
