name: a grant whose write reports failure stays reserved, landed or not
allow: [pod-never-ran]
cluster: {nodes: [a, b, c]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/23], maskSize: 24}}
  - {fail: operator, write: api/node, error: lost-reply}
  - {create: pod/landed, node: a, pool: blue}
  - {fail: operator, write: api/node, error: timeout}
  - {create: pod/failed, node: b, pool: blue}
  - {create: pod/third, node: c, pool: blue}
  - {check: pod/third, status: {phase: Pending, reason: PoolExhausted}}
  - advance: 1s
  - {check: pod/landed, status: {ip: 10.100.0.1}}
  - {check: pod/failed, status: {ip: 10.100.1.1}}
