name: an ADD lists twice, and once more for each collision
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: vpc/green, subnets: [10.1.0.0/24]}
  - {create: pod/red1, node: a, vpc: red}
  - {check: cni/red1, apiLists: 2}
  - {create: pod/red2, node: a, vpc: red}
  - {check: cni/red2, apiLists: 2}
  - {pause: cni/blue1, write: api/vrfinstance}
  - {create: pod/blue1, node: a, vpc: blue}
  - {create: pod/green1, node: a, vpc: green}
  - resume: cni/blue1
  - {check: cni/blue1, apiLists: 3}
  - {check: pod/blue1, status: {argument: 3, table: 1003}}
