name: a peer keeps its ID while a newer node has its addresses
version: 2
cluster: {nodes: [a, b], ipsec: true, limits: {nodeIDs: 1}}
steps:
  - create: node/c
  - {create: pod/web, node: a}
  - {create: pod/cache, node: c}
  # The agent under the new name would delete node/b.
  - hold: agent/d
  - {create: node/d, machine: node/b}
  - {check: node/a, table: node_ids, lacks: {id: 1}}
  - {check: node/a, table: xfrm_states, has: {id: 1, dir: out}}
  - {send: pod/web, to: pod/cache, expect: {dropped: no_node_id, at: node/a}}
  - probe: cluster
