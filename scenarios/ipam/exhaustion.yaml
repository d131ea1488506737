name: pods wait while their pool is exhausted, and start when room appears
cluster: {nodes: [a, b]}
steps:
  # A /30 has two usable addresses.
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/30], maskSize: 30}}
  - {create: pod/p1, node: a, pool: blue}
  - {create: pod/p2, node: a, pool: blue}
  - {create: pod/p3, node: a, pool: blue}
  - {check: pod/p3, status: {phase: Pending, reason: PoolExhausted}}

  # An address is freed on the node.
  - delete: pod/p1
  - {check: pod/p3, status: {ip: 10.100.0.1}}

  # A block is given back by another node.
  - {create: pod/p4, node: b, pool: blue}
  - {check: pod/p4, status: {phase: Pending, reason: PoolExhausted}}
  - delete: pod/p2
  - delete: pod/p3
  - {check: pod/p4, status: {ip: 10.100.0.1}}

  # The pool grows.
  - {create: pod/p5, node: a, pool: blue}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/30, 10.100.0.4/30]}}
  - {check: pod/p5, status: {ip: 10.100.0.5}}
