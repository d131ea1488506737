name: a pod that has to wait keeps nothing of an ADD that died
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a, vpc: red}
  # The retry now finds no VPC, and the pod never starts.
  - delete: vpc/red
---
name: a pod whose node loses its srv6ID keeps nothing of an ADD that died
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: ["fd01::/64"]}
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a, vpc: red}
  - {update: node/a, srv6ID: 0}
