name: a cut link stops ESP, and healing it needs no new states
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - cut: node/a
  - {send: pod/web, to: pod/db, expect: dropped}
  - {send: pod/db, to: pod/web, family: 6, expect: dropped}
  - check: agent/a
  - heal: node/a
  - {send: pod/web, to: pod/db, reply: true}
  - {check: agent/a, tableWrites: 0}
