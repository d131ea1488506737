name: a port has a way out at each write of a change of address
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {pause: agent/a, write: table/nat, nth: each}
  - {update: pod/web, ephemeralIP: 203.0.113.14}
  - {send: pod/web, to: internet, expect: {delivered: internet, via: nat}}
  - resume: agent/a
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.14}}
  - {check: node/a, table: nat, lacks: [{address: 203.0.113.13}]}
