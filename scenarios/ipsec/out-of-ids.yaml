name: a peer with no ID is cut off until one is free
cluster: {nodes: [a, b], ipsec: true, limits: {nodeIDs: 1}}
steps:
  - create: node/c
  - {create: pod/web, node: a}
  - {create: pod/cache, node: c}
  - {check: agent/a, logged: "node c: no free node ID"}
  - {check: node/a, table: node_ids, lacks: {ip: 198.18.0.3}}
  - {send: pod/web, to: pod/cache, expect: {dropped: no_node_id, at: node/a}}
  - {send: pod/cache, to: pod/web, expect: {dropped: no_node_id, at: node/a}}
  - probe: cluster
  - delete: node/b
  - {send: pod/web, to: pod/cache, reply: true, expect: {delivered: pod/cache, via: esp}}
