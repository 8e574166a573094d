"""Octavia's no-op driver invents a port for the VIP. This one makes a real port, which can take a floating IP."""
import sys

from octavia.network.drivers.neutron import allowed_address_pairs
from octavia.network.drivers.noop_driver import driver


class RealVip(driver.NoopNetworkDriver):
    def __init__(self):
        super().__init__()
        self.real = allowed_address_pairs.AllowedAddressPairsDriver()
        # In the worker, real look-ups would send members to ERROR.
        if sys.argv[0].endswith("octavia-api"):
            self.get_subnet = self.real.get_subnet
            self.get_network = self.real.get_network
            self.get_port = self.real.get_port

    def allocate_vip(self, load_balancer):
        return self.real.allocate_vip(load_balancer)

    def deallocate_vip(self, vip):
        self.real.delete_port(vip.port_id)
