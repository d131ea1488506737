name: two CIDRs that leave in one update both stop granting
reproduces: {ipam-shrink-skips-cidr: granted-in-pool}
allow: [nothing-judged, pod-never-ran]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/28, 10.100.0.16/28, 10.100.0.32/28], maskSize: 28}}
  - {create: pod/old, node: a, pool: blue}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/28]}}
  - {create: pod/new, node: b, pool: blue}
  - {check: pod/new, status: {phase: Pending, reason: PoolExhausted}}
