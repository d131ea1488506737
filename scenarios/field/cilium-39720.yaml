# https://github.com/cilium/cilium/issues/39720
name: "cilium/cilium#39720: sequence numbers agree after a node object is made again on a running machine"
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - repeat: 3
    steps:
      - {send: pod/web, to: pod/db, reply: true}
  - stop: agent/b
  - {delete: node/b, keepMachine: true}
  - create: node/b
  - {check: node/b, table: xfrm_states, rows: 2}
  - start: agent/b
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/db, to: pod/web, reply: true}
