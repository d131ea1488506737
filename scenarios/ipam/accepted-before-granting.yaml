name: nothing is granted from a pool until its accepted version is stored
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pod/web, node: a, pool: blue}
  - {fail: operator, write: api/pool, error: timeout}
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {check: pod/web, status: {phase: Pending, reason: AwaitingBlock}}
  - advance: 1s
  - {check: pod/web, status: {ip: 10.100.0.1}}

  # The write that gives blue a second CIDR lands, so azure must not get it too.
  - {fail: operator, write: api/pool, error: lost-reply}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/16, 10.101.0.0/16]}}
  - {create: pool/azure, ipv4: {cidrs: [10.101.0.0/16], maskSize: 24}}
  - advance: 1s
  - {check: pool/blue, status: {ready: true}}
  - {check: pool/azure, status: {ready: false, reason: Overlap}}
