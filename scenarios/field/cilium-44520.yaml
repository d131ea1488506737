# https://github.com/cilium/cilium/issues/44520
name: "cilium/cilium#44520: nodes deleted while the agent is down never fill the node map"
reproduces: {nodeid-missed-delete: no_node_id}
cluster: {nodes: [a], ipsec: true, limits: {nodeIDs: 3}}
steps:
  - {create: pod/web, node: a}
  - repeat: 3
    steps:
      - create: node/x${i}
      - create: node/y${i}
      - {create: "pod/p${i}", node: "y${i}"}
      - {send: pod/web, to: "pod/p${i}"}
      - stop: agent/a
      - delete: node/x${i}
      - delete: node/y${i}
      - start: agent/a
  - {check: node/a, table: node_ids, rows: []}
  - {check: node/a, table: xfrm_states, rows: []}
