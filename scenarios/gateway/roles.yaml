name: service and probe ports are untagged in both layers
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/dns, node: a, vpc: prod, role: service, ephemeralIP: 192.0.2.53}
  - {create: pod/ping, node: a, vpc: prod, role: probe, ephemeralIP: 203.0.113.7}
  - {send: pod/dns, to: internet, reply: true, expect: {delivered: internet, src: 192.0.2.53}}
  - {send: pod/ping, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.7}}
  - {check: node/a, table: router, lacks: [{gateway: main}]}
  - {check: node/a, table: nat, lacks: [{gateway: main}]}

  - {update: pod/dns, role: instance}
  - {update: pod/ping, role: instance}
  - {send: pod/dns, to: internet, expect: {dropped: no_nat_rule}}
  - {send: pod/ping, to: internet, reply: true}
