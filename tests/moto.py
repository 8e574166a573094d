"""moto's server, less those of its lapses that would show as a change on refresh, stop a roll, or leave something behind."""

from moto.autoscaling.models import AutoScalingBackend
from moto.ec2.models.instances import Instance
from moto.ec2.models.launch_templates import LaunchTemplate
from moto.ec2.models.security_groups import SecurityGroupRule
from moto.ec2.responses.dhcp_options import DHCPOptions
from moto.ec2.utils import parse_user_data
from moto.elbv2.models import ELBv2Backend
from moto.server import main


def mends(owner, name):
    """Replaces a method. The new one gets the old one as its first argument."""
    original = getattr(owner, name)
    return lambda mended: setattr(owner, name, lambda *args, **keys: mended(original, *args, **keys))


# A rule from another group keeps its description.
SecurityGroupRule.description = property(lambda rule: (rule.ip_range or rule.source_group).get("Description"))


@mends(Instance, "prep_nics")
def has_its_interfaces_groups(original, instance, *args, **keys):
    original(instance, *args, **keys)
    instance.security_groups = instance.security_groups or list(instance.nics[0].group_set)


@mends(Instance, "add_block_device")
def has_one_volume_on_a_device(original, instance, size, device, *args, **keys):
    if default := instance.block_device_mapping.get(device):
        instance.ec2_backend.detach_volume(default.volume_id, instance.id, device)
        instance.ec2_backend.delete_volume(default.volume_id)
    original(instance, size, device, *args, **keys)


@mends(ELBv2Backend, "create_load_balancer")
def is_public_by_default(original, backend, *args, scheme=None, **keys):
    return original(backend, *args, scheme=scheme or "internet-facing", **keys)


@mends(LaunchTemplate, "create_version")
def holds_what_it_was_given(original, template, data, description):
    data["TagSpecifications"] = [one for one in data.get("TagSpecifications", []) if one["ResourceType"] != "launch-template"]
    if isinstance(data.get("UserData"), str) and not hasattr(data["UserData"], "decode"):
        data["UserData"] = parse_user_data(data["UserData"])
    return original(template, data, description)


@mends(DHCPOptions, "create_dhcp_options")
def keeps_its_tags(original, request):
    backend = request.ec2_backend
    before, answer = set(backend.dhcp_options_sets), original(request)
    backend.create_tags(list(set(backend.dhcp_options_sets) - before), request._parse_tag_specification().get("dhcp-options", {}))
    return answer


@mends(AutoScalingBackend, "delete_auto_scaling_group")
def ends_protected_instances_too(original, backend, name):
    for state in backend.autoscaling_groups[name].instance_states:
        state.protected_from_scale_in = False
    return original(backend, name)


main()
