name: a node gets the range that it names
version: 2
cluster: {nodes: [a]}
steps:
  - {create: node/b, podCIDR: 10.0.77.0/24}
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {check: pod/db, status: {ip: 10.0.77.1}}
  - {send: pod/web, to: pod/db, reply: true}
