# A real three-node cluster on this machine. docs/configuration.md lists the keys.
config:
  slipway:cloud: local
  slipway:kubernetes:
    version: 1.34.3
  slipway:nodePools:
    control:
      roles: [controlplane, etcd]
      count: 1
    workers:
      count: 2
