name: an agent that restarts and hears nothing leaves its ports alone
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, snat: {ip: 203.0.113.11}}
  - probe: cluster
  - {hold: agent/a, kinds: [gatewaymap]}
  - restart: agent/a
  - advance: 6m
  - probe: cluster

  # Nor does it take a missing route set or map for an empty one.
  - stop: operator
  - delete: routeset/prod
  - delete: gatewaymap/a
  - release: agent/a
  - restart: agent/a
  - probe: cluster
  - start: operator
  - {check: node/a, table: ports, rows: [{port: web, epoch: 1}]}
