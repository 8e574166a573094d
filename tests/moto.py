"""moto's server, less three of its lapses, each of which would show as a change on refresh or hide a public load balancer."""

from moto.ec2.models.instances import Instance
from moto.ec2.models.security_groups import SecurityGroupRule
from moto.elbv2.models import ELBv2Backend
from moto.server import main

# A rule from another group keeps its description.
SecurityGroupRule.description = property(lambda rule: (rule.ip_range or rule.source_group).get("Description"))

prepare_interfaces = Instance.prep_nics
create_load_balancer = ELBv2Backend.create_load_balancer


def with_its_interfaces_groups(instance, *args, **keys):
    prepare_interfaces(instance, *args, **keys)
    instance.security_groups = instance.security_groups or list(instance.nics[0].group_set)


def public_by_default(backend, *args, scheme=None, **keys):
    return create_load_balancer(backend, *args, scheme=scheme or "internet-facing", **keys)


Instance.prep_nics = with_its_interfaces_groups
ELBv2Backend.create_load_balancer = public_by_default
main()
