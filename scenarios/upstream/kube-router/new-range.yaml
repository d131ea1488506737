name: kube-router goes on with the old range of a node that registers anew
version: 2
fails: reachable
cluster: {nodes: [b], agents: [testdata/agent.yaml]}
steps:
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.9.0/24}
  - {create: pod/db, node: b}
  - {check: node/b, table: routes, has: {to: 10.0.1.0/24, link: kube-bridge}, lacks: {to: 10.0.9.0/24}}
---
name: kube-router goes on with a node that registers anew with the same range
version: 2
cluster: {nodes: [b], agents: [testdata/agent.yaml]}
steps:
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.1.0/24}
  - {create: pod/db, node: b}
