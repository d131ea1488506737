name: The traffic of a node that takes another's ID goes to that other, and a probe excuses its loss
version: 2
cluster: {nodes: [a, b, c]}
steps:
  - {create: vpc/green, subnets: ["fd01::/64"]}
  - {create: pod/p1, node: a, vpc: green}
  - {create: pod/p2, node: c, vpc: green}
  - cut: node/b
  - {update: node/c, srv6ID: 2}
  - {send: pod/p1, to: pod/p2, family: 6, expect: {dropped: link_cut}}
  - probe: cluster
  - heal: node/b
  - {tamper: node/b, table: locator_table, clear: true}
  - {send: pod/p1, to: pod/p2, family: 6, expect: {dropped: kernel/IP_INHDR, at: node/b}}
  - probe: cluster
  - {update: node/c, srv6ID: 3}
  - {send: pod/p1, to: pod/p2, family: 6}
