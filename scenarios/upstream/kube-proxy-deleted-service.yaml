name: kube-proxy lets an open flow outlive its Service
version: 2
fails: service-backend
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/stats, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - delete: service/stats
  - {check: node/a, table: netfilter, lacks: {names: 10.96.1.1}}
  - {check: node/a, table: conntrack, has: {dst: 10.96.1.1, replySrc: 10.0.1.3}}
---
name: kube-proxy ends an open flow when the backend leaves before the Service goes
version: 2
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/stats, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - {update: pod/stats, labels: {app: other}}
  - delete: service/stats
  - {check: node/a, table: conntrack, lacks: {dst: 10.96.1.1, replySrc: 10.0.1.3}}
---
name: kube-proxy lets an open flow outlive its Service's port
version: 2
fails: service-backend
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/stats, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - {update: service/stats, ports: [{port: 8126, protocol: udp}]}
  - {check: node/a, table: conntrack, has: {dstPort: 8125, replySrc: 10.0.1.3}}
