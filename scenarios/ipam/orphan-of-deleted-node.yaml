name: an orphan goes with its node, and the pool that it held up serves
allow: [nothing-judged]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - delete: pool/blue
  - {create: pool/green, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/new, node: b, pool: green}
  - check: pool/green
    status: {reason: OrphanedBlock, message: "pool green: orphaned block: node a still holds 10.100.0.0/24 of pool blue"}
  - {check: pod/new, status: {reason: UnknownPool}}
  - delete: node/a
  - {check: pool/green, status: {ready: true, reason: ""}}
  - {check: pod/new, status: {ip: 10.100.0.1}}
