name: with IPsec off, pods talk in the clear and XFRM stays empty
cluster: {nodes: [a]}
steps:
  - create: node/b   # after a, so that its block is 10.0.1.0/24
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true, expect: {delivered: pod/db, via: plain}}
  - {send: pod/web, to: pod/db, reply: true, family: 6, expect: {delivered: pod/db, via: plain}}
  - {check: node/a, table: xfrm_policies, rows: []}
  - {check: node/a, table: endpoints, has: {ip: 10.0.1.1, node: 198.18.0.2}}
  - delete: pod/db
  - {check: node/a, table: endpoints, lacks: {node: 198.18.0.2}}
