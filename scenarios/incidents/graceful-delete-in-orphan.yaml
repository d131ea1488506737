name: a terminating pod is no new holder of its address in an orphan block
version: 2
cluster: {nodes: [a]}
steps:
  - {create: pool/blue, ipv6: {cidrs: [fd00:100::10/126], maskSize: 126}}
  - {create: pod/web, node: a, pool: blue}
  - {create: pod/db, node: a, pool: blue}
  - delete: pool/blue
  - {send: pod/web, to: pod/db}
  - delete: pod/db
