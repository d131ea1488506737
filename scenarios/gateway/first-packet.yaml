name: a port's first packet has its tags, though its agent hears nothing
cluster: {nodes: [a]}
steps:
  - hold: agent/a
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: 192.0.2.0/24, target: drop}]}
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.13}}

  # The events that were held are older than what the new port read, and are ignored.
  - delete: pod/web
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.14}
  - release: agent/a
  - {check: node/a, table: ports, has: [{port: web, epoch: 1}]}
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.14}}

  # A pod waits for its gateway map, and does not start without tags.
  - {pause: operator, write: api/gatewaymap}
  - {create: pod/late, node: a, vpc: prod, ephemeralIP: 203.0.113.15}
  - {check: pod/late, status: {phase: Pending}}
  - resume: operator
  - {send: pod/late, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.15}}
