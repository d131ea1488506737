name: a sweep of a settled node writes nothing
reproduces: {gateway-blind-resync: quiet}
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
