name: IDs are next-fit, survive a restart, and follow an address to its new node
allow: [nothing-judged]
cluster: {nodes: [a, b, c], limits: {nodeIDs: 3}}
steps:
  - check: node/a
    table: node_ids
    rows:
      - {ip: 198.18.0.2, id: 1}
      - {ip: 198.18.0.3, id: 2}
      - {ip: 198.19.0.2, id: 1}
      - {ip: 198.19.0.3, id: 2}
      - {ip: "2001:db8::2", id: 1}
      - {ip: "2001:db8::3", id: 2}
  - delete: node/b
  - create: node/d
  - {check: node/a, table: node_ids, has: {ip: 198.18.0.4, id: 3}, lacks: {id: 1}}

  - check: agent/a
  - restart: agent/a
  - {check: agent/a, tableWrites: 0}

  # Node a hears of the new node first, and only then that the old one is gone.
  - {hold: agent/a, kinds: [node]}
  - delete: node/c
  - {create: node/e, routerIP: 198.19.0.3}
  - {release: agent/a, only: [node/e]}
  - {check: node/a, table: node_ids, has: [{ip: 198.19.0.3, id: 1}, {ip: 198.18.0.3, id: 2}]}
  - release: agent/a
  - {check: node/a, table: node_ids, has: {ip: 198.19.0.3, id: 1}, lacks: {id: 2}}
