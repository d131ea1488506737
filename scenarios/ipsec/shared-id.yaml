name: an address that a node gave up does not carry its ID to a new node
reproduces: {nodeid-leak-on-address-change: unique-node-id}
allow: [nothing-judged]
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {update: node/b, routerIP: 198.19.9.9}
  - {create: node/c, routerIP: 198.19.0.2}
  - check: node/a
    table: node_ids
    has: [{ip: 198.19.9.9, id: 1}, {ip: 198.19.0.2, id: 2}]
