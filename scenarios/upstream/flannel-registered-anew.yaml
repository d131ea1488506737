name: flannel does not announce a node that registers anew
version: 2
fails: reachable
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.2.0/24}
  - {create: pod/db, node: b}
  - {check: node/a, table: routes, lacks: {to: 10.0.2.0/24}}
---
name: flannel announces a node that registered anew when it restarts
version: 2
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.2.0/24}
  - {create: pod/db, node: b}
  - restart: flannel/b
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24}}
---
name: flannel keeps the old range of a node that registers anew with another
version: 2
fails: no-leaks
cluster: {nodes: [a], agents: [flannel]}
steps:
  - {delete: node/a, keepMachine: true}
  - {create: node/a, podCIDR: 10.0.9.0/24}
  - {check: node/a, table: netfilter, has: {names: [10.0.1.0/24]}, lacks: {names: [10.0.9.0/24]}}
