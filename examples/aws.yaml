# Three servers, with on-demand and spot workers. See docs/aws.md.
# Copy it to Pulumi.prod.yaml, and run `make up STACK=prod`.
config:
  aws:region: eu-west-1
  slipway:cloud: aws
  slipway:tags: {team: platform}
  slipway:kubernetes:
    version: 1.34.3
  slipway:firewall:
    # The addresses that Pulumi and kubectl connect from.
    apiFrom: [198.51.100.0/24]
  slipway:nodePools:
    control:
      roles: [controlplane, etcd]
      count: 3
      machineType: m6i.large
    web:
      count: 3
      machineType: m6i.xlarge
    batch:
      count: 2
      spot: true
      machineTypes: [c6i.xlarge, c6a.xlarge, c5.xlarge]
      taints: ["batch=yes:NoSchedule"]
      maxSurge: 2
      drain: {deleteEmptyDirData: true}
