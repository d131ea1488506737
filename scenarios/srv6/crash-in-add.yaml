name: an ADD may die before any of its writes
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/db, node: b, vpc: red}
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a, vpc: red}
