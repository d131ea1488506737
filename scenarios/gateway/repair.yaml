name: the sweep writes only what differs
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {create: pod/db, node: a, vpc: prod, snat: {ip: 203.0.113.11}}

  - {tamper: node/a, table: nat, delete: {port: web, direction: out, address: 203.0.113.13, gateway: main}}
  - {send: pod/web, to: internet, expect: {dropped: no_nat_rule}}
  - check: agent/a
  - advance: 5m
  - {check: agent/a, tableWrites: 1}
  - {check: node/a, table: ports, has: [{port: web, epoch: 3}, {port: db, epoch: 1}]}

  - {tamper: node/a, table: router, delete: {port: db, to: 0.0.0.0/0}}
  - {send: pod/db, to: internet, expect: {dropped: no_route}}
  - advance: 5m
  - {check: agent/a, tableWrites: 1}

  - {tamper: node/a, table: router, put: {port: db, to: 0.0.0.0/0, action: drop}}
  - {tamper: node/a, table: nat, put: {port: ghost, direction: in, address: 203.0.113.99, action: floating}}
  - {tamper: node/a, table: ports, delete: {port: web}}
  - {send: pod/web, to: pod/db}
  - advance: 5m
  - {check: agent/a, tableWrites: 3}

  # Nor does a restart, or an update that changes nothing, write.
  - restart: agent/a
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: 0.0.0.0/0, target: drop}]}
  - {update: gateway/main, addresses: [203.0.113.0/25]}
  - delete: routeset/prod
  - delete: gatewaymap/a
  - {check: agent/a, table: router, tableWrites: 0}
  - {check: node/a, table: ports, has: [{port: db, epoch: 5}]}
  - {send: pod/web, to: internet, reply: true}
  - {send: pod/db, to: internet, reply: true}
