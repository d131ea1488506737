name: kube-proxy leaves a flow untranslated when it sees the Service after its endpoints
version: 2
fails: service-backend
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/stats, node: a, labels: {app: stats}}
  - {hold: kube-proxy/a, kinds: [service]}
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f, expect: dropped}
  - release: kube-proxy/a
  - {send: pod/client, to: service/stats}
  - {check: node/a, table: conntrack, has: {dst: 10.96.1.1, replySrc: 10.96.1.1}}
---
name: kube-proxy translates an early flow when it sees the endpoints after their Service
version: 2
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/stats, node: a, labels: {app: stats}}
  - hold: kube-proxy/a
  - {create: service/stats, selector: {app: stats}, ports: [{port: 8125, protocol: udp}]}
  - {send: pod/client, to: service/stats, flow: f, expect: dropped}
  - {release: kube-proxy/a, only: [service/stats]}
  - release: kube-proxy/a
  - {check: node/a, table: conntrack, lacks: {dst: 10.96.1.1, replySrc: 10.96.1.1}}
