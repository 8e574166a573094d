"""Stands in for Neutron's agents, so that Nova can attach ports."""
from neutron_lib.plugins.ml2 import api


class BindAll(api.MechanismDriver):
    def initialize(self):
        pass

    def bind_port(self, context):
        context.set_binding(context.segments_to_bind[0]["id"], "ovs", {}, status="ACTIVE")
