name: a sweep sees what a command did to a pod's link, and leaves other links alone
cluster:
  nodes: [a]
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: a}
  - {exec: node/a, command: [ip, link, add, left, type, veth, peer, name, right]}
  - {exec: pod/web, command: [ip, link, set, eth0, down]}
  - {check: node/a, table: links, has: {name: web.1, ipv6: ""}}
  - {exec: pod/db, command: [ip, link, del, eth0]}
  - {check: node/a, table: links, lacks: {name: db.1}}
  - advance: 6m
  - {send: pod/web, to: pod/db, reply: true}
  - {check: node/a, table: links, rows: [{name: db.1}, {name: left}, {name: right}, {name: web.1}]}
