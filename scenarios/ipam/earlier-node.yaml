name: no address comes from a block of an earlier node of the same name
allow: [nothing-judged, pod-never-ran]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/24], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - hold: agent/a
  - {delete: node/a, keepMachine: true}
  - {create: pod/heir, node: b, pool: blue}
  - {check: pod/heir, status: {ip: 10.100.0.1}}
  - create: node/a
  - {create: pod/new, node: a, pool: blue}
  - {check: pod/new, status: {phase: Pending}}
