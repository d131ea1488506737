name: a node that loses its srv6ID keeps its local traffic, and recovers
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/cache, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - {update: node/a, srv6ID: -1}
  - {check: node/a, table: function_table, rows: []}
  - {send: pod/web, to: pod/cache, reply: true}
  - {send: pod/db, to: pod/web, expect: {dropped: no_route, at: node/b}}

  # The underlay goes on routing a locator to the node that had it first.
  - {update: node/a, srv6ID: 2}
  - {check: node/a, status: {reason: DuplicateSRv6ID}}
  - probe: cluster
  - {update: node/b, srv6ID: 3}
  - {check: node/a, status: {reason: ""}}
  - {send: pod/db, to: pod/web, reply: true}
