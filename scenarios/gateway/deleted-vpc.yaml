name: the pods of a deleted VPC keep each other, and take the routes of its successor
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {create: pod/db, node: a, vpc: prod}
  - delete: vpc/prod
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/web, to: internet, expect: {dropped: no_route}}

  # The new VPC's first version is newer than the old one's last.
  - {create: vpc/prod, subnets: [172.30.0.0/22], routes: [{to: 198.51.100.0/24, target: gateway/main}]}
  - {send: pod/web, to: internet, reply: true}
