name: flannel does not follow its node to another address
version: 2
fails: reachable
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {update: node/b, ip: 198.18.0.7}
  - {check: node/a, table: fdb, has: {dst: 198.18.0.2}, lacks: {dst: 198.18.0.7}}
---
name: flannel follows its node to another address when it restarts
version: 2
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {update: node/b, ip: 198.18.0.7}
  - restart: flannel/b
  - {check: node/a, table: fdb, has: {dst: 198.18.0.7}, lacks: {dst: 198.18.0.2}}
