name: A path that had no node ID is not due while a renamed machine's ID changes hands
version: 2
seed: 1
cluster: {nodes: [a, b, c], ipsec: true, limits: {nodeIDs: 1}}
steps:
  - {create: pod/p1, node: c}
  - {create: pod/p2, node: a}
  - {create: pod/p3, node: a}
  - {crash: agent/a, nth: 2}
  - {create: node/d, machine: node/b}
  - {send: pod/p1, to: pod/p2, expect: {dropped: no_node_id, at: node/a}}
  - probe: cluster
