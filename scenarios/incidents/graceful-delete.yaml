name: a terminating pod has its network until its grace is over, and its object until DEL
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {delete: pod/db, grace: 30s}
  - advance: 29s
  - {send: pod/web, to: pod/db, reply: true}

  # DEL fails while the agent is down.
  - stop: agent/b
  - advance: 2s
  - {check: pod/db, status: {phase: Running}}
  - start: agent/b
  - advance: 30s
  - {check: pod/db, exists: false}
