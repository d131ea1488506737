# Shrunk by netchurn explore.
name: an address that leaves a node is unmapped
reproduces: {nodeid-leak-on-address-change: no-leaks}
allow: [nothing-judged]
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {update: node/b, ip: 198.18.0.202}
