name: a renamed machine is one peer, and needs one node ID
version: 2
cluster: {nodes: [a, b], ipsec: true, limits: {nodeIDs: 1}}
steps:
  - {create: pod/web, node: a}
  - {create: node/c, machine: node/b}
  - {check: node/b, status: {renamed: true}}
  - {create: pod/db, node: c}
  - {check: pod/db, status: {hostIP: 198.18.0.2}}
  - {send: pod/web, to: pod/db, reply: true}

  # If b were a peer again, its states would be built under keys that are spent.
  - delete: node/c
  - {check: node/a, table: xfrm_states, rows: 0}
