name: a missing route is not reported as a missing endpoint
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {exec: node/a, command: [ip, route, del, default]}
  - {send: pod/web, to: pod/db, expect: {dropped: no_route, at: node/a}}

  # A command can name another node as a next hop.
  - {exec: node/a, command: [ip, route, add, default, via, "${node/b}"]}
  - {send: pod/web, to: pod/db}
  - {exec: node/a, command: [ip, route, replace, default, via, 169.254.1.1, dev, uplink, onlink]}
