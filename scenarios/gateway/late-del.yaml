name: a DEL takes only its own sandbox's port, and leaves the VPC's routes to the others
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {create: pod/db, node: a, vpc: prod, snat: {ip: 203.0.113.11}}

  # The old sandbox's DEL comes after a new one has taken the port's name.
  - reboot: node/a
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.13}}

  - delete: pod/web
  - {check: node/a, table: ports, rows: [{port: db}]}
  - {check: node/a, table: flows, lacks: [{port: web}]}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: drop}]}
  - {send: pod/db, to: internet, expect: {dropped: router_drop}}
