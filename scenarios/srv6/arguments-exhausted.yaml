name: a VPC waits for a free argument, and the last DEL frees one
cluster: {nodes: [a], limits: {arguments: 1}}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: pod/red1, node: a, vpc: red}
  - {create: pod/red2, node: a, vpc: red}
  - {create: pod/blue1, node: a, vpc: blue}
  - {check: pod/blue1, status: {phase: Pending, reason: NoFreeArgument}}
  - probe: cluster
  - delete: pod/red1
  - {check: pod/blue1, status: {phase: Pending}}
  - delete: pod/red2
  - {check: vrfinstance/a.red, exists: false}
  - {check: pod/blue1, status: {phase: Running, argument: 1}}
