name: a node that is deleted while an agent is down is pruned at its start
reproduces: {nodeid-missed-delete: no-leaks}
cluster: {nodes: [a, b, c], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - stop: agent/a
  - delete: node/c
  - start: agent/a
  - {send: pod/web, to: pod/db, reply: true}
