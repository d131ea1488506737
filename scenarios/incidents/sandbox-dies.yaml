name: a dead sandbox gets its DEL before the pod gets another
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {fail: cni/web, times: 1}
  - kill: pod/web
  - {check: pod/web, status: {phase: Pending}}
  - {check: node/a, table: links, rows: 0}
  - advance: 1s
  - {check: pod/web, status: {phase: Running, sandbox: web.2}}
  - {send: pod/web, to: pod/db, reply: true}
