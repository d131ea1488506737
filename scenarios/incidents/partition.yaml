name: a partition parts two nodes alone, and a node without the API learns nothing
version: 2
cluster: {nodes: [a, b, c]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {create: pod/cache, node: c}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: f, reply: true}
  - {cut: node/a, from: node/b}
  - {send: pod/web, flow: f, expect: {dropped: link_cut}}
  - {send: pod/db, to: pod/web, expect: {dropped: link_cut}}
  - {send: pod/web, to: pod/cache, reply: true}
  - {send: pod/db, to: pod/cache, reply: true}

  - {cut: node/a, from: api}
  - {create: pod/new, node: c, ip: 10.0.2.9}
  - {check: node/b, table: endpoints, has: {ip: 10.0.2.9}}
  - {check: node/a, table: endpoints, lacks: {ip: 10.0.2.9}}

  - heal: node/a
  - {send: pod/web, flow: f, reply: true}
  - {send: pod/web, to: pod/new, reply: true}
