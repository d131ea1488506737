# Shrunk by netchurn explore.
name: an agent that freezes after its first write of a rotation has announced nothing
reproduces: {ipsec-key-announced-early: undisturbed}
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/p1, node: b}
  - {create: pod/p2, node: a}
  - probe: cluster
  - {pause: agent/a, nth: 2}
  - {update: key/ipsec, spi: 2}
  - probe: cluster
