name: flannel's vxlan back end does not put back a route
version: 2
fails: reachable
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {tamper: node/a, table: routes, delete: {to: 10.0.2.0/24}}
  - {check: node/a, table: routes, lacks: {to: 10.0.2.0/24}}
---
name: flannel's host-gw back end puts back a route
version: 2
cluster:
  nodes: [a, b]
  agents:
    - name: flannel
      files:
        /etc/kube-flannel/net-conf.json: '{"Network": "10.0.0.0/16", "Backend": {"Type": "host-gw"}}'
      periods: {sync: 10s}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {tamper: node/a, table: routes, delete: {to: 10.0.2.0/24}}
