name: running pods follow their instance to a new argument
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: pod/red1, node: a, vpc: red}
  - {create: pod/red2, node: b, vpc: red}
  - {update: vrfinstance/a.red, argument: 9}
  - {check: node/a, table: vrf_table, rows: [{argument: 9}]}
  - {send: pod/red2, to: pod/red1}

  # The agent hears nothing, so the next ADD renumbers, and advertises its sibling again.
  - hold: agent/a
  - {update: vrfinstance/a.red, argument: 4096}
  - {create: pod/red3, node: a, vpc: red}
  - {check: pod/red1, status: {sid: "2001:db8:ff01:1:e001::"}}
  - {send: pod/red2, to: pod/red1}

  # Another VPC takes the argument that the instance no longer holds.
  - {update: vrfinstance/a.red, argument: 0}
  - {create: pod/blue1, node: a, vpc: blue}
  - {check: pod/blue1, status: {argument: 1}}
  - {check: pod/red1, status: {argument: 2}}
  - {send: pod/red2, to: pod/red1}

  # With no ADD, the sweep does it.
  - {update: vrfinstance/a.red, argument: 70000}
  - advance: 5m
  - {check: agent/a, logged: renumbered vrfinstance/a.red to argument 2}
