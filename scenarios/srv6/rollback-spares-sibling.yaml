name: a failed ADD leaves the row that a sibling uses
reproduces: {usid-rollback-unguarded: unknown_argument}
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/first, node: a, vpc: red}
  - {create: pod/peer, node: b, vpc: red}
  - {fail: cni/second, write: api/advertisement, error: timeout}
  - {create: pod/second, node: a, vpc: red}
  - {check: pod/second, status: {phase: Pending}}
  - {send: pod/peer, to: pod/first}
  - advance: 1s
  - {send: pod/peer, to: pod/second}
