# Three servers that boot from volumes, behind Octavia, and three workers. See docs/openstack.md.
# Copy it to Pulumi.prod.yaml, and run `OS_CLOUD=NAME make up STACK=prod`.
config:
  slipway:cloud: openstack
  slipway:openstack:
    floatingNetwork: public
    # For a cloud with no Octavia:
    # loadBalancer: none
  slipway:kubernetes:
    version: 1.34.3
  slipway:firewall:
    # The addresses that Pulumi and kubectl connect from.
    apiFrom: [198.51.100.0/24]
  slipway:nodes:
    os: ubuntu-24.04
    image: Ubuntu 24.04
    machineType: m1.large
  slipway:nodePools:
    control:
      roles: [controlplane, etcd]
      count: 3
      rootVolume: {size: 40}
    workers:
      count: 3
