# The operator takes back a deleted node's blocks, and node c is the next to ask.
name: a node that registers again keeps its pods, and they keep their addresses
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {delete: node/a, keepMachine: true}
  - create: node/c
  - {create: pod/cache, node: c}
  - create: node/a
  - advance: 1m
  - {check: pod/web, status: {phase: Running, sandbox: web.1}}
  - {send: pod/db, to: pod/web, reply: true}
  - {send: pod/cache, to: pod/web, reply: true}
