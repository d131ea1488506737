name: a DEL may die before any of its writes
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {crash: cni/web, nth: each}
  - delete: pod/web
  - {create: pod/db, node: a, vpc: blue}
