name: no address comes from a block that is being given back
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/23], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {pause: agent/a, write: api/node}
  - delete: pod/old
  - {create: pod/new, node: a, pool: blue}
  - {check: pod/new, status: {phase: Pending}}
  - resume: agent/a
  - {create: pod/other, node: b, pool: blue}
  - {send: pod/new, to: pod/other, reply: true}

  # The agent is told that giving back failed, though it did not.
  - {hold: agent/a, kinds: [node]}
  - {fail: agent/a, write: api/node, error: lost-reply}
  - delete: pod/new
  - {create: pod/heir, node: b, pool: blue}
  - {create: pod/last, node: a, pool: blue}
  - release: agent/a
  - {send: pod/last, to: pod/heir, reply: true}
