name: an ADD whose instance is freed under it claims again
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: pod/red1, node: a, vpc: red}
  - {pause: cni/red2, read: api/vrfinstance, nth: 2}
  - {create: pod/red2, node: a, vpc: red}
  - delete: pod/red1
  - {create: pod/blue1, node: a, vpc: blue}
  - resume: cni/red2
  - {check: pod/blue1, status: {argument: 1}}
  - {check: pod/red2, status: {phase: Running, argument: 2}}
