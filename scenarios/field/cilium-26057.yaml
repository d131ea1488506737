# https://github.com/cilium/cilium/issues/26057
name: "cilium/cilium#26057: deleting a node that never got an ID leaves other peers' states alone"
cluster: {nodes: [a, b], ipsec: true, limits: {nodeIDs: 1}}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - create: node/c
  - {check: agent/a, logged: no free node ID}
  - delete: node/c
  - {check: agent/a, tableWrites: 0}
  - {send: pod/web, to: pod/db, reply: true}
