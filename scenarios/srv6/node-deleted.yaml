name: what a deleted node leaves is collected
allow: [nothing-judged]
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - stop: operator
  - stop: agent/b
  - delete: node/b
  - start: operator
  - {check: vrfinstance/b.red, exists: false}
  - {check: node/a, table: remote_sids, rows: []}

  # A machine that outlives its node stops answering to the locator.
  - {delete: node/a, keepMachine: true}
  - {check: node/a, table: locator_table, rows: []}
