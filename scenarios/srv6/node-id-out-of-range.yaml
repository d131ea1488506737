name: srv6ID 65537 is an error, not node 1
reproduces: {usid-node-id-wraps: check}
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: node/c, srv6ID: 65537}
  - {check: node/c, table: locator_table, rows: []}
  - {check: node/c, status: {reason: InvalidSRv6ID}}
  - {create: pod/web, node: c, vpc: red}
  - {check: pod/web, status: {phase: Pending, reason: InvalidSRv6ID}}
  - {update: node/c, srv6ID: 57344}
  - {check: node/c, status: {reason: InvalidSRv6ID}}
  - {update: node/c, srv6ID: 57343}
  - {check: node/c, status: {reason: ""}}
  - {check: pod/web, status: {phase: Running, sid: "2001:db8:ff01:dfff:e001::"}}
  - {create: node/d, srv6ID: 0}
  - {check: node/d, status: {reason: InvalidSRv6ID}}
