name: a node's blocks are freed only once its object is gone
allow: [nothing-judged]
cluster: {nodes: [b]}
steps:
  - {create: node/a, finalizers: [drain]}
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/24], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {create: pod/new, node: b, pool: blue}
  - delete: node/a
  - {check: pod/new, status: {phase: Pending, reason: PoolExhausted}}
  - {update: node/a, finalizers: []}
  - {check: pod/new, status: {ip: 10.100.0.1}}
