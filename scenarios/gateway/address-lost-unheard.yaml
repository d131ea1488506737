# The answer to the first pod's TCP handshake goes to the new holder, in another VPC.
name: a pod goes on using a floating address that its node does not know it has lost
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/out}]}
  - {create: gateway/out, vpc: red, addresses: [203.0.113.0/25]}
  - {create: pod/p5, node: a, vpc: red, floatingIPs: [203.0.113.5, 203.0.113.4]}
  - {cut: node/a, from: api}
  - {create: pod/p3, node: b, vpc: blue, floatingIPs: [203.0.113.4]}
  - probe: cluster
