package openstack

// The part of the official provider's functions that Slipway uses.

type getAuthScope struct {
	Name string `pulumi:"name"`
}

func (getAuthScope) token() string { return "openstack:identity/getAuthScope:getAuthScope" }

type foundScope struct {
	ProjectID string `pulumi:"projectId"`
}

type getNetwork struct {
	NetworkID string `pulumi:"networkId"`
	Name      string `pulumi:"name"`
	External  bool   `pulumi:"external"`
}

func (getNetwork) token() string { return "openstack:networking/getNetwork:getNetwork" }

type foundNetwork struct {
	ID      string   `pulumi:"id"`
	Name    string   `pulumi:"name"`
	MTU     int      `pulumi:"mtu"`
	Subnets []string `pulumi:"subnets"`
}

type getSubnet struct {
	SubnetID  string `pulumi:"subnetId"`
	Name      string `pulumi:"name"`
	NetworkID string `pulumi:"networkId"`
}

func (getSubnet) token() string { return "openstack:networking/getSubnet:getSubnet" }

type foundSubnet struct {
	ID        string `pulumi:"id"`
	NetworkID string `pulumi:"networkId"`
	CIDR      string `pulumi:"cidr"`
}

type getSubnetIDs struct {
	NetworkID string `pulumi:"networkId"`
	IPVersion int    `pulumi:"ipVersion"`
}

func (getSubnetIDs) token() string { return "openstack:networking/getSubnetIdsV2:getSubnetIdsV2" }

type foundIDs struct {
	IDs []string `pulumi:"ids"`
}

type getGroup struct {
	SecgroupID string `pulumi:"secgroupId"`
	Name       string `pulumi:"name"`
	TenantID   string `pulumi:"tenantId"`
}

func (getGroup) token() string { return "openstack:networking/getSecGroup:getSecGroup" }

type getFloatingIP struct {
	Address string `pulumi:"address"`
}

func (getFloatingIP) token() string { return "openstack:networking/getFloatingIp:getFloatingIp" }

type foundFloatingIP struct {
	PortID string `pulumi:"portId"`
}

type getImage struct {
	Name       string `pulumi:"name"`
	MostRecent bool   `pulumi:"mostRecent"`
}

func (getImage) token() string { return "openstack:images/getImage:getImage" }

type getFlavor struct {
	Name string `pulumi:"name"`
}

func (getFlavor) token() string { return "openstack:compute/getFlavor:getFlavor" }

type foundFlavor struct {
	Disk int `pulumi:"disk"`
}

type getKeyPair struct {
	Name string `pulumi:"name"`
}

func (getKeyPair) token() string { return "openstack:compute/getKeypair:getKeypair" }

type getZones struct {
	State string `pulumi:"state"`
}

func (getZones) token() string { return "openstack:compute/getAvailabilityZones:getAvailabilityZones" }

type foundZones struct {
	Names []string `pulumi:"names"`
}

type getDNSZone struct {
	Name string `pulumi:"name"`
}

func (getDNSZone) token() string { return "openstack:dns/getDnsZone:getDnsZone" }

type foundID struct {
	ID string `pulumi:"id"`
}
