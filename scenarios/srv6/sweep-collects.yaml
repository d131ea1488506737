name: the sweep collects rows and instances that serve nobody
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: vrfinstance/a.old, argument: 5}
  - {tamper: node/a, table: locator_table, put: {block: "2001:db8:ff01::/48", node: 9}}
  - {tamper: node/a, table: function_table, put: {block: "2001:db8:aaaa::/48", function: 14}}
  - {tamper: node/a, table: vrf_table, put: {block: "2001:db8:ff01::/48", argument: 5, table: 1005, tag: 999}}
  - advance: 5m
  - {check: node/a, table: locator_table, rows: [{node: 1}]}
  - {check: node/a, table: function_table, rows: [{block: "2001:db8:ff01::/48"}]}
  - {check: node/a, table: vrf_table, rows: [{argument: 1}]}
  - {check: vrfinstance/a.old, exists: false}
