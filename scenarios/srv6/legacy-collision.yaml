name: of two stored arguments that collide, the later is renumbered
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: vrfinstance/a.red, argument: 7}
  - {create: vrfinstance/a.blue, argument: 7}
  - {create: pod/red1, node: a, vpc: red}
  - {create: pod/blue1, node: a, vpc: blue}
  - {check: pod/red1, status: {argument: 7}}
  - {check: pod/blue1, status: {argument: 1}}
