package userdata

import "fmt"

var vipStep = step{name: "vip", description: "share the API's address with the other servers"}

// Servers find each other by multicast, since none can know those that come later. One holds the
// address only while its API is ready, and keeps it when another comes back.
const keepalivedConfig = `global_defs {
  enable_script_security
  script_user nobody nogroup
  vrrp_garp_master_refresh 60
}
vrrp_script api {
  script "/usr/bin/curl -fsk -m 4 -o /dev/null https://127.0.0.1:6443/readyz"
  interval 5
  fall 3
  init_fail
}
vrrp_instance api {
  interface @LINK@
  virtual_router_id %d
  nopreempt
  virtual_ipaddress {
    %s/32
  }
  track_script {
    api
  }
}
`

func buildVirtualAddress(node Node, s *system) error {
	if node.Server == nil || !node.Server.VirtualAddress.IsValid() {
		return nil
	}
	address := node.Server.VirtualAddress
	if !address.Is4() {
		return fmt.Errorf("the virtual address %s is not IPv4", address)
	}
	// The id has to differ between the clusters of one subnet, as their addresses do.
	s.addFile(configFolder+"keepalived.conf", modePublic, fmt.Sprintf(keepalivedConfig, max(1, address.As4()[3]), address))
	return s.addStep(vipStep)
}
