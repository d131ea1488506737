# Reduced from the report datum-cloud/galactic#369.
name: "datum-cloud/galactic#369: a rule that was half written leaves no row when it is deleted"
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod}

  # An external address is two rows, and the second write fails.
  - {fail: agent/a, write: table/nat, nth: 2, error: full}
  - {update: pod/web, floatingIPs: [203.0.113.20]}
  - check: node/a
    table: nat
    has: [{address: 203.0.113.20, direction: in}]
    lacks: [{address: 203.0.113.20, direction: out}]

  - {update: pod/web, floatingIPs: []}
  - {check: node/a, table: nat, lacks: [{address: 203.0.113.20}]}
