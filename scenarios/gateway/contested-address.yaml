name: of two pods that claim one address, the first by name has it
cluster: {nodes: [a, b]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/blue, node: a, vpc: prod, floatingIPs: [203.0.113.20]}
  - {create: pod/green, node: b, vpc: prod, floatingIPs: [203.0.113.20, 224.0.0.9]}
  - check: pod/green
    status: {phase: Running, port: {external: [{refused: InUse}, {refused: NotUnicast}]}}
  - {send: pod/green, to: internet, expect: {dropped: no_nat_rule}}
  - {send: internet, to: 203.0.113.20, reply: true, expect: {delivered: pod/blue}}

  - {update: pod/blue, floatingIPs: []}
  - {send: internet, to: 203.0.113.20, reply: true, expect: {delivered: pod/green}}
  - {check: node/a, table: nat, lacks: [{address: 203.0.113.20}]}
