package openstack

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// The part of the official provider's resources that Slipway uses.

// plain is a resource of which only the id is used.
type plain struct{ pulumi.CustomResourceState }

type networkArgs struct {
	Name         string   `pulumi:"name"`
	MTU          int      `pulumi:"mtu"`
	AdminStateUp bool     `pulumi:"adminStateUp"`
	Tags         []string `pulumi:"tags"`
}

func (networkArgs) token() string { return "openstack:networking/network:Network" }

type subnetArgs struct {
	Name           string             `pulumi:"name"`
	NetworkID      pulumi.StringInput `pulumi:"networkId"`
	CIDR           string             `pulumi:"cidr"`
	IPVersion      int                `pulumi:"ipVersion"`
	DNSNameservers []string           `pulumi:"dnsNameservers"`
	Tags           []string           `pulumi:"tags"`
}

func (subnetArgs) token() string { return "openstack:networking/subnet:Subnet" }

type routerArgs struct {
	Name              string   `pulumi:"name"`
	ExternalNetworkID string   `pulumi:"externalNetworkId"`
	AdminStateUp      bool     `pulumi:"adminStateUp"`
	Tags              []string `pulumi:"tags"`
}

func (routerArgs) token() string { return "openstack:networking/router:Router" }

type routerInterfaceArgs struct {
	RouterID pulumi.StringInput `pulumi:"routerId"`
	SubnetID pulumi.StringInput `pulumi:"subnetId"`
}

func (routerInterfaceArgs) token() string {
	return "openstack:networking/routerInterface:RouterInterface"
}

type groupArgs struct {
	Name               string   `pulumi:"name"`
	DeleteDefaultRules bool     `pulumi:"deleteDefaultRules"`
	Tags               []string `pulumi:"tags"`
}

func (groupArgs) token() string { return "openstack:networking/secGroup:SecGroup" }

type ruleArgs struct {
	SecurityGroupID pulumi.StringInput `pulumi:"securityGroupId"`
	Direction       string             `pulumi:"direction"`
	Ethertype       string             `pulumi:"ethertype"`
	Protocol        string             `pulumi:"protocol"`
	PortRangeMin    int                `pulumi:"portRangeMin"`
	PortRangeMax    int                `pulumi:"portRangeMax"`
	RemoteIPPrefix  string             `pulumi:"remoteIpPrefix"`
	RemoteGroupID   pulumi.StringInput `pulumi:"remoteGroupId"`
	Description     string             `pulumi:"description"`
}

func (ruleArgs) token() string { return "openstack:networking/secGroupRule:SecGroupRule" }

type portArgs struct {
	Name                string               `pulumi:"name"`
	NetworkID           pulumi.StringInput   `pulumi:"networkId"`
	AdminStateUp        *bool                `pulumi:"adminStateUp"`
	FixedIPs            []fixedIP            `pulumi:"fixedIps"`
	NoFixedIP           bool                 `pulumi:"noFixedIp"`
	SecurityGroupIDs    []pulumi.StringInput `pulumi:"securityGroupIds"`
	NoSecurityGroups    bool                 `pulumi:"noSecurityGroups"`
	AllowedAddressPairs []addressPair        `pulumi:"allowedAddressPairs"`
	Tags                []string             `pulumi:"tags"`
}

func (portArgs) token() string { return "openstack:networking/port:Port" }

type fixedIP struct {
	SubnetID pulumi.StringInput `pulumi:"subnetId"`
}

type addressPair struct {
	IPAddress pulumi.StringInput `pulumi:"ipAddress"`
}

type port struct {
	pulumi.CustomResourceState
	AllFixedIPs pulumi.StringArrayOutput `pulumi:"allFixedIps"`
}

type floatingIPArgs struct {
	Pool        string             `pulumi:"pool"`
	SubnetID    string             `pulumi:"subnetId"`
	PortID      pulumi.StringInput `pulumi:"portId"`
	Description string             `pulumi:"description"`
	Tags        []string           `pulumi:"tags"`
}

func (floatingIPArgs) token() string { return "openstack:networking/floatingIp:FloatingIp" }

type floatingIP struct {
	pulumi.CustomResourceState
	Address pulumi.StringOutput `pulumi:"address"`
}

type floatingIPAssociateArgs struct {
	FloatingIP string             `pulumi:"floatingIp"`
	PortID     pulumi.StringInput `pulumi:"portId"`
}

func (floatingIPAssociateArgs) token() string {
	return "openstack:networking/floatingIpAssociate:FloatingIpAssociate"
}

type loadBalancerArgs struct {
	Name        string             `pulumi:"name"`
	VIPSubnetID pulumi.StringInput `pulumi:"vipSubnetId"`
	Tags        []string           `pulumi:"tags"`
}

func (loadBalancerArgs) token() string { return "openstack:loadbalancer/loadBalancer:LoadBalancer" }

type loadBalancer struct {
	pulumi.CustomResourceState
	VIPAddress pulumi.StringOutput `pulumi:"vipAddress"`
	VIPPortID  pulumi.StringOutput `pulumi:"vipPortId"`
}

type listenerArgs struct {
	Name              string             `pulumi:"name"`
	LoadbalancerID    pulumi.StringInput `pulumi:"loadbalancerId"`
	Protocol          string             `pulumi:"protocol"`
	ProtocolPort      int                `pulumi:"protocolPort"`
	AllowedCIDRs      []string           `pulumi:"allowedCidrs"`
	TimeoutClientData int                `pulumi:"timeoutClientData"`
	TimeoutMemberData int                `pulumi:"timeoutMemberData"`
	Tags              []string           `pulumi:"tags"`
}

func (listenerArgs) token() string { return "openstack:loadbalancer/listener:Listener" }

type balancerPoolArgs struct {
	Name       string             `pulumi:"name"`
	ListenerID pulumi.StringInput `pulumi:"listenerId"`
	Protocol   string             `pulumi:"protocol"`
	LBMethod   string             `pulumi:"lbMethod"`
	Tags       []string           `pulumi:"tags"`
}

func (balancerPoolArgs) token() string { return "openstack:loadbalancer/pool:Pool" }

type monitorArgs struct {
	Name           string             `pulumi:"name"`
	PoolID         pulumi.StringInput `pulumi:"poolId"`
	Type           string             `pulumi:"type"`
	URLPath        string             `pulumi:"urlPath"`
	Delay          int                `pulumi:"delay"`
	Timeout        int                `pulumi:"timeout"`
	MaxRetries     int                `pulumi:"maxRetries"`
	MaxRetriesDown int                `pulumi:"maxRetriesDown"`
}

func (monitorArgs) token() string { return "openstack:loadbalancer/monitor:Monitor" }

type memberArgs struct {
	Name         string             `pulumi:"name"`
	PoolID       pulumi.StringInput `pulumi:"poolId"`
	Address      pulumi.StringInput `pulumi:"address"`
	ProtocolPort int                `pulumi:"protocolPort"`
	MonitorPort  int                `pulumi:"monitorPort"`
	SubnetID     pulumi.StringInput `pulumi:"subnetId"`
	Tags         []string           `pulumi:"tags"`
}

func (memberArgs) token() string { return "openstack:loadbalancer/member:Member" }

type recordSetArgs struct {
	ZoneID  string               `pulumi:"zoneId"`
	Name    string               `pulumi:"name"`
	Type    string               `pulumi:"type"`
	TTL     int                  `pulumi:"ttl"`
	Records []pulumi.StringInput `pulumi:"records"`
}

func (recordSetArgs) token() string { return "openstack:dns/recordSet:RecordSet" }

type serverGroupArgs struct {
	Name     string `pulumi:"name"`
	Policies string `pulumi:"policies"`
}

func (serverGroupArgs) token() string { return "openstack:compute/serverGroup:ServerGroup" }

type volumeArgs struct {
	Name             string           `pulumi:"name"`
	ImageID          string           `pulumi:"imageId"`
	Size             int              `pulumi:"size"`
	VolumeType       string           `pulumi:"volumeType"`
	AvailabilityZone string           `pulumi:"availabilityZone"`
	Metadata         pulumi.StringMap `pulumi:"metadata"`
}

func (volumeArgs) token() string { return "openstack:blockstorage/volume:Volume" }

type instanceArgs struct {
	Name             string             `pulumi:"name"`
	FlavorName       string             `pulumi:"flavorName"`
	ImageID          string             `pulumi:"imageId"`
	BlockDevices     []blockDevice      `pulumi:"blockDevices"`
	Networks         []instanceNetwork  `pulumi:"networks"`
	AvailabilityZone string             `pulumi:"availabilityZone"`
	SchedulerHints   []schedulerHint    `pulumi:"schedulerHints"`
	KeyPair          string             `pulumi:"keyPair"`
	ConfigDrive      bool               `pulumi:"configDrive"`
	UserData         pulumi.StringInput `pulumi:"userData"`
	Metadata         pulumi.StringMap   `pulumi:"metadata"`
}

func (instanceArgs) token() string { return "openstack:compute/instance:Instance" }

type blockDevice struct {
	UUID                pulumi.StringInput `pulumi:"uuid"`
	SourceType          string             `pulumi:"sourceType"`
	DestinationType     string             `pulumi:"destinationType"`
	VolumeSize          int                `pulumi:"volumeSize"`
	VolumeType          string             `pulumi:"volumeType"`
	BootIndex           *int               `pulumi:"bootIndex"`
	DeleteOnTermination bool               `pulumi:"deleteOnTermination"`
}

type instanceNetwork struct {
	Port pulumi.StringInput `pulumi:"port"`
}

type schedulerHint struct {
	Group pulumi.StringInput `pulumi:"group"`
}
