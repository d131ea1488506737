name: a stale node object frees no block
allow: [nothing-judged, pod-never-ran]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/24], maskSize: 24}}
  - {hold: operator, kinds: [node]}
  - {create: pod/first, node: a, pool: blue}
  - {update: node/a, labels: {rack: r1}}
  - {create: pod/second, node: b, pool: blue}
  # The request is granted. The next event shows the node from before the grant.
  - {release: operator, count: 1}
  - {check: pod/first, status: {ip: 10.100.0.1}}
  - {release: operator, count: 2}
  - {check: pod/second, status: {phase: Pending, reason: PoolExhausted}}
