name: each route leaves by an address of its own gateway
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/east}, {to: 192.0.2.0/24, target: gateway/west}]
  - {create: gateway/east, vpc: prod, addresses: [203.0.113.0/25]}
  - {create: gateway/west, vpc: prod, addresses: [203.0.113.128/25]}
  - {create: vpc/other, subnets: [172.31.0.0/22]}
  - {create: pod/peer, node: a, vpc: other, ephemeralIP: 192.0.2.9}

  # The floating address has the better priority, but belongs to the west.
  - {create: pod/both, node: a, vpc: prod, floatingIPs: [203.0.113.200], snat: {ip: 203.0.113.10, ports: 1024-2047}}
  - repeat: 8
    steps:
      - {send: pod/both, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.10}}
      - {send: pod/both, to: 192.0.2.9, expect: {delivered: pod/peer, src: 203.0.113.200}}

  # An address of the wrong gateway is not used, nor is one of no gateway.
  - {create: pod/western, node: a, vpc: prod, ephemeralIP: 203.0.113.201, floatingIPs: [100.64.0.1]}
  - {send: pod/western, to: internet, expect: {dropped: no_nat_rule, at: node/a}}
  - check: node/a
    table: nat
    has:
      - {port: western, direction: out, address: 100.64.0.1, gateway: "", priority: 5, hits: 0}
      - {port: western, direction: out, address: 203.0.113.201, gateway: west, priority: 10, hits: 0}
      - {port: western, direction: out, action: drop, priority: 255, hits: 1}

  # Nor does another VPC's gateway lend its tag.
  - {create: gateway/foreign, vpc: other, addresses: [100.64.0.0/24]}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/foreign}]}
  - {send: pod/western, to: internet, expect: {dropped: no_nat_rule}}

  # An address may belong to two gateways.
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/east}]}
  - {update: gateway/east, addresses: [203.0.113.0/24]}
  - {send: pod/western, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.201}}
  - {check: pod/both, status: {port: {external: [{ip: 203.0.113.200, gateways: [east, west]}, {ip: 203.0.113.10, gateways: [east]}]}}}
  - delete: gateway/east
  - {send: pod/western, to: internet, expect: {dropped: no_nat_rule}}
