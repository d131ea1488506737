name: kube-router keeps the route to a node that went while it was down
version: 2
fails: no-leaks
cluster: {nodes: [a, b], agents: [testdata/agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - advance: 12s
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24}}
  - stop: kube-router/a
  - delete: node/b
  - start: kube-router/a
---
name: kube-router deletes the route to a node that goes while it runs
version: 2
cluster: {nodes: [a, b], agents: [testdata/agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - advance: 12s
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24}}
  - delete: node/b
