name: a sweep that stalls after its listing spares a pod that comes meanwhile
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/db, node: b, vpc: red}
  - {pause: agent/a, read: table/vrf_table}
  - advance: 5m
  - {create: pod/web, node: a, vpc: red}
  - resume: agent/a
  - {send: pod/db, to: pod/web, reply: true}
