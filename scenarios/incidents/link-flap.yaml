name: a flap takes the routes over the uplink with it, and traffic goes on
version: 2
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {tamper: node/a, table: routes, put: {table: 0, to: 192.0.2.0/24, link: uplink}}
  - {check: node/a, table: routes, has: {to: 192.0.2.0/24}}
  - flap: node/a
  - {check: node/a, table: routes, lacks: {to: 192.0.2.0/24}}
  - {send: pod/web, to: pod/db, reply: true}
