name: an agent may die anywhere in swapping two VPCs' arguments
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: pod/red1, node: a, vpc: red}
  - {create: pod/blue1, node: a, vpc: blue}
  - {create: pod/red2, node: b, vpc: red}
  - {create: pod/blue2, node: b, vpc: blue}
  - {crash: agent/a, nth: each}
  - together:
      - {update: vrfinstance/a.red, argument: 2}
      - {update: vrfinstance/a.blue, argument: 1}
  - probe: cluster
