name: Pods of one node lose each other while their agent is half way through renumbering their VPC
requires: [fib-table]
version: 2
fails: undisturbed
cluster: {nodes: [a]}
steps:
  - {create: vpc/green, subnets: [10.1.0.0/30]}
  - {create: pod/p1, node: a, vpc: green}
  - {create: pod/p2, node: a, vpc: green, ip: 10.1.0.3}
  - {create: vpc/red, subnets: [fd01::/64]}
  # The node's instances go with its object, so red takes green's numbers.
  - {delete: node/a, keepMachine: true}
  - pause: agent/a
  - create: node/a
  - {create: pod/p3, node: a, vpc: red}
  - {pause: agent/a, nth: 3}
  - resume: agent/a
  - probe: cluster
  - {pause: agent/a, nth: 2}
  - resume: agent/a
  - probe: cluster
