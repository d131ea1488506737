name: a change adds before it deletes, wherever the agent dies
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {send: pod/web, to: internet, flow: kept, reply: true}
  - {crash: agent/a, write: table/router, nth: each}
  - update: vpc/prod
    routes: [{to: 0.0.0.0/1, target: gateway/main}, {to: 128.0.0.0/1, target: gateway/main}]
  - {send: pod/web, to: internet, flow: kept, reply: true}
  - {send: pod/web, to: internet, reply: true}
  - start: agent/a
  - {check: node/a, table: router, has: [{to: 128.0.0.0/1}], lacks: [{to: 0.0.0.0/0}]}
