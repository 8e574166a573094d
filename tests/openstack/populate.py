"""Fills the bed with what a cloud's operator would: `catalog` first, and `offers` once the services run."""
import sys

import openstack

cloud = openstack.connect(
    auth_url="http://127.0.0.1:5000/v3", username="service", password="service", project_name="service",
    user_domain_id="default", project_domain_id="default", interface="internal",
)


def catalog():
    identity = cloud.identity
    role = identity.create_role(name="service")
    identity.create_role(name="load-balancer_member")
    identity.assign_project_role_to_user(cloud.current_project_id, cloud.current_user_id, role)
    for kind, place in {
        "placement": "8778", "image": "9292", "network": "9696", "compute": "8774/v2.1",
        "volumev3": "8776/v3/%(project_id)s", "load-balancer": "9876", "dns": "9001",
    }.items():
        service = identity.create_service(name=kind, type=kind)
        # The tests put TLS, under a private CA, in front of the public endpoints.
        for interface, host in {"internal": "http://127.0.0.1", "public": "https://openstack.test"}.items():
            identity.create_endpoint(service_id=service.id, interface=interface, url=f"{host}:{place}", region_id="RegionOne")


def offers():
    public = cloud.network.create_network(
        name="public", is_router_external=True, provider_network_type="flat", provider_physical_network="public")
    for name, cidr in {"public-low": "203.0.113.0/25", "public-high": "203.0.113.128/25"}.items():
        cloud.network.create_subnet(name=name, network_id=public.id, cidr=cidr, ip_version=4, is_dhcp_enabled=False)
    cloud.compute.create_flavor(name="general-2", vcpus=1, ram=512, disk=1)
    cloud.block_storage.create_type(name="ssd")
    cloud.image.create_image("debian-12", data=bytes(65536), disk_format="raw", container_format="bare", visibility="public")


{"catalog": catalog, "offers": offers}[sys.argv[1]]()
