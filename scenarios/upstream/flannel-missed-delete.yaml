name: flannel keeps the route to a node that went while it was down
version: 2
fails: no-leaks
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - stop: flannel/a
  - delete: node/b
  - start: flannel/a
---
name: flannel deletes the route to a node that goes while it runs
version: 2
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24}}
  - delete: node/b
  - {check: node/a, table: routes, lacks: {to: 10.0.2.0/24}}
