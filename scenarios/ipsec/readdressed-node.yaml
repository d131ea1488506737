# Shrunk by netchurn explore.
name: a node changes its address, and its pod's event is handled first
reproduces: {nodeid-from-pod-events: reachable}
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/p1, node: b}
  - {create: pod/p2, node: a}
  - {update: node/a, ip: 198.18.0.202}
