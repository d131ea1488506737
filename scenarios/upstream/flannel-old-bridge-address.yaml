name: flannel's bridge keeps its address when the node gets another range
version: 2
fails: no-leaks
cluster: {nodes: [a], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {delete: node/a, keepMachine: true}
  - {create: node/a, podCIDR: 10.0.9.0/24}
  - restart: flannel/a
  - {check: node/a, table: addresses, has: {link: flannel.1, address: 10.0.9.0/32}}
  - {check: node/a, table: addresses, has: {link: cni0, address: 10.0.1.1/24}}
---
name: flannel's bridge takes the node's other range after a reboot
version: 2
cluster: {nodes: [a], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {delete: node/a, keepMachine: true}
  - {create: node/a, podCIDR: 10.0.9.0/24}
  - {reboot: node/a, del: true}
  - {create: pod/db, node: a}
  - {check: node/a, table: addresses, has: {link: cni0, address: 10.0.9.1/24}}
