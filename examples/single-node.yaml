# The smallest cluster: one server that also runs pods, on a fixed port.
config:
  slipway:cloud: local
  slipway:local:
    apiPort: 16443
  slipway:kubernetes:
    version: 1.34.3
  slipway:addons:
    nodeLocalDns: {enabled: false}
  slipway:nodePools:
    solo:
      roles: [controlplane, etcd, worker]
