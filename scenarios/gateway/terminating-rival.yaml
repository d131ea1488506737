name: A pod in its grace period can still take another's external address
requires: [fib-table]
version: 2
cluster: {nodes: [b, c]}
steps:
  - {create: vpc/blue, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/blue-1}]}
  - {create: pod/p7, node: b, vpc: blue, role: service, floatingIPs: [203.0.113.5, 203.0.113.1]}
  - {create: pod/p4, node: c, vpc: blue}
  - {delete: pod/p4, grace: 30s}
  - probe: cluster
  - stop: operator
  # This disturbs p7, whose node cannot hear of it yet.
  - {update: pod/p4, ephemeralIP: 203.0.113.1}
  - probe: cluster
