# Three servers, two kinds of workers, and a few open ports.
# Copy it to Pulumi.ha.yaml, and run `make up STACK=ha`.
config:
  slipway:cloud: local
  slipway:kubernetes:
    version: 1.34.3
  slipway:network:
    cidr: 192.168.40.0/24
    mtu: 1450
  slipway:firewall:
    rules:
      metrics: {protocol: tcp, ports: "9100", from: [cluster]}
      games: {protocol: udp, ports: 7000-7010, from: [0.0.0.0/0, "::/0"], pools: [web]}
  slipway:nodes:
    kubeletArgs: {max-pods: "60"}
  slipway:nodePools:
    control:
      roles: [controlplane, etcd]
      count: 3
    web:
      count: 1
      labels: {tier: web}
    batch:
      count: 1
      taints: ["batch=yes:NoSchedule"]
