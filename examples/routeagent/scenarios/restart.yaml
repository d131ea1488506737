name: an agent that was down prunes the route of a node that went
cluster:
  nodes: [a, b, c]
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - stop: agent/a
  - delete: node/c

  # The kernel forwards without its agent.
  - {send: pod/web, to: pod/db, protocol: tcp, reply: true}
  - {check: node/a, table: routes, has: {to: 10.244.2.0/24}}
  - start: agent/a
  - {check: node/a, table: routes, lacks: {to: 10.244.2.0/24}}
