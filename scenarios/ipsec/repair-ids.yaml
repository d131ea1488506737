name: the sweep logs and repairs a node with two IDs, and an ID with a stranger
cluster: {nodes: [a, b, c], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - tamper: node/a
    table: node_ids
    put: [{ip: 198.18.0.2, id: 9}, {ip: 198.18.7.7, id: 2}]
  - {send: pod/web, to: pod/db, expect: {dropped: XfrmOutPolBlock, at: node/a}}
  - advance: 5m
  - check: agent/a
    logged: [node b has two IDs, ID 2 of node c holds a stranger's address]
  - {check: node/a, table: node_ids, has: {ip: 198.18.0.2, id: 1}, lacks: {ip: 198.18.7.7}}
  - {send: pod/web, to: pod/db, reply: true}
