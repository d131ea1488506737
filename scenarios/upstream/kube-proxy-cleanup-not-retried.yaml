name: kube-proxy leaves an open flow with a deleted backend after a write of rules has failed
version: 2
fails: service-backend
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/old, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - {create: pod/new, node: a, labels: {app: stats}}
  - {fail: kube-proxy/a, write: table/netfilter, times: 2}
  - delete: pod/old
  - {check: node/a, table: conntrack, has: {dst: 10.96.1.1, replySrc: 10.0.1.3}}
---
name: kube-proxy moves an open flow off a deleted backend when no write fails
version: 2
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/old, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - {create: pod/new, node: a, labels: {app: stats}}
  - delete: pod/old
  - {check: node/a, table: conntrack, lacks: {dst: 10.96.1.1, replySrc: 10.0.1.3}}
---
name: kube-proxy leaves an open flow with a deleted backend after a delete in conntrack has failed
version: 2
fails: service-backend
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/old, node: a, labels: {app: stats}}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f}
  - {create: pod/new, node: a, labels: {app: stats}}
  - {fail: kube-proxy/a, write: table/conntrack}
  - delete: pod/old
  - {check: node/a, table: conntrack, has: {dst: 10.96.1.1, replySrc: 10.0.1.3}}
