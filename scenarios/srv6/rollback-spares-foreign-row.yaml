name: a failed ADD leaves a row that leads to another table by now
reproduces: {usid-rollback-unguarded: check}
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {pause: cni/web, write: api/advertisement}
  - {fail: cni/web, write: api/advertisement, error: timeout}
  - {create: pod/web, node: a, vpc: red}
  - {tamper: node/a, table: vrf_table, put: {block: "2001:db8:ff01::/48", argument: 1, table: 1999, tag: 999}}
  - resume: cni/web
  - {check: node/a, table: vrf_table, rows: [{argument: 1, table: 1999}]}
