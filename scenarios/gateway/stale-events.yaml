name: a late route set or gateway map does not undo a newer one
cluster: {nodes: [a]}
steps:
  - {create: vpc/prod, subnets: [172.30.0.0/22]}
  - {create: gateway/main, vpc: prod}
  - {hold: agent/a, kinds: [routeset, gatewaymap]}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: drop}]}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/main}]}
  - {create: pod/other, node: a, vpc: prod}
  - {update: gateway/main, addresses: [203.0.113.0/24]}

  # The new port reads its gateway map live, ahead of the watch.
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - check: agent/a
  - {release: agent/a, kinds: [routeset], count: 1}
  - {release: agent/a, kinds: [gatewaymap], count: 1}
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.13}}
  - release: agent/a
  - {check: agent/a, table: router, tableWrites: 0}
  - {check: node/a, table: ports, has: [{port: web, epoch: 1}]}
