name: the pods of a deleted node are collected after 40 s, as far as their finalizers allow
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/cache, node: a}
  - {create: pod/db, node: b}
  - {create: pod/kept, node: b, finalizers: [example.com/keep]}
  - delete: node/b
  - advance: 39s
  - {check: pod/db, status: {phase: Running}}
  - advance: 1s
  - {check: pod/db, exists: false}
  - {check: pod/kept, status: {phase: Failed}}
  - {update: pod/kept, finalizers: []}
  - {check: pod/kept, exists: false}
