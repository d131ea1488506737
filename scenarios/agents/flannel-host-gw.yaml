name: flannel's host-gw back end follows a node to its new range, and catches up after an outage
version: 2
cluster:
  nodes: [a, b]
  agents:
    - name: flannel
      files:
        /etc/kube-flannel/net-conf.json: '{"Network": "10.0.0.0/16", "Backend": {"Type": "host-gw"}}'
steps:
  - {create: pod/web, node: a}
  - {check: node/a, table: routes, has: {to: 10.0.2.0/24, via: 198.18.0.2}}

  - {delete: node/b, keepMachine: true}
  - {create: node/b, podCIDR: 10.0.9.0/24}
  - restart: flannel/b
  - {create: pod/db, node: b}
  - {check: node/a, table: routes, has: {to: 10.0.9.0/24}, lacks: {to: 10.0.2.0/24}}
  - {send: pod/web, to: pod/db, reply: true}

  - {cut: node/a, from: api}
  - create: node/c
  - {create: pod/cache, node: c}
  - {send: pod/web, to: pod/cache, expect: dropped}
  - probe: cluster
  - heal: node/a
  - {send: pod/web, to: pod/cache, reply: true}
