name: flannel keeps a connection through a restart, and follows nodes in any order
version: 2
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: session, reply: true}
  - {restart: flannel/a, flags: {v: 5}}
  - {send: pod/web, flow: session, reply: true}

  # Two nodes join, and flannel/a hears of the later one first.
  - {hold: flannel/a, kinds: [node]}
  - together: [create: node/c, create: node/d]
  - {create: pod/cache, node: c}
  - {send: pod/db, to: pod/cache, reply: true}
  - {release: flannel/a, only: [node/d]}
  - {check: node/a, table: routes, has: {to: 10.0.4.0/24}, lacks: {to: 10.0.3.0/24}}
  - {send: pod/web, to: pod/cache, expect: dropped}
  - {release: flannel/a, as: coalesced}
  - {send: pod/web, to: pod/cache, reply: true}

  # It learns from a relist that one has left again.
  - {hold: flannel/a, kinds: [node]}
  - delete: node/d
  - {check: node/a, table: routes, has: {to: 10.0.4.0/24}}
  - {release: flannel/a, as: relist}
  - {check: node/a, table: routes, lacks: {to: 10.0.4.0/24}}

  - {reboot: node/c, del: true}
