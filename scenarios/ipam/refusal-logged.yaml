name: the operator's log says which block stands in a pool's way
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/web, node: a, pool: blue}
  - delete: pool/blue
  - {create: pool/green, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {check: operator, logged: "refuse pool/green: OrphanedBlock"}
  - {create: pool/red, ipv4: {cidrs: [10.100.0.0/20], maskSize: 24}}
  - {check: operator, logged: 10.100.0.0/24}
