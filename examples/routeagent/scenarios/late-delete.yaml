name: a node's delete arrives after its CIDR has gone to another
reproduces: {trusts-delete: no_route}
cluster:
  nodes: [a, b]
steps:
  - {create: pod/web, node: a}
  - hold: agent/a
  - delete: node/b
  - create: node/c # with the CIDR that b had
  - {create: pod/db, node: c}

  # After a broken watch, an informer tells of what exists, and then of what went.
  - {release: agent/a, as: relist}
  - {send: pod/web, to: pod/db}
