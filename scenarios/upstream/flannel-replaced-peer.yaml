# A relist shows node b's two objects as one that has changed.
name: flannel ignores a peer's change of range
version: 2
fails: reachable
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - hold: flannel/a
  - stop: flannel/b
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.7.0/24}
  - start: flannel/b
  - {release: flannel/a, as: relist}
  - {create: pod/db, node: b}
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24}, lacks: {to: 10.0.7.0/24}}
---
name: flannel follows a peer to another range when it gets each event
version: 2
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - hold: flannel/a
  - stop: flannel/b
  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.7.0/24}
  - start: flannel/b
  - release: flannel/a
  - {create: pod/db, node: b}
  - {check: node/a, table: routes, has: {to: 10.0.7.0/24}, lacks: {to: 10.0.2.0/24}}
---
name: flannel keeps the entries of a peer that another machine has replaced
version: 2
fails: no-leaks
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - hold: flannel/a
  - delete: node/b
  - {create: node/b, ip: 198.18.0.7, podCIDR: 10.0.7.0/24}
  - {release: flannel/a, as: relist}
  - {check: node/a, table: routes, has: [{to: 10.0.2.0/24}, {to: 10.0.7.0/24}]}
  - {check: node/a, table: fdb, has: [{dst: 198.18.0.2}, {dst: 198.18.0.7}]}
