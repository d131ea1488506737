# https://github.com/cilium/cilium/issues/34030
name: "cilium/cilium#34030: a restarting agent publishes no half-filled node and replaces no state"
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true}
  # A plain restart writes nothing, so this one is given something to catch up on.
  - stop: agent/a
  - create: node/c
  - {update: key/ipsec, spi: 2}
  - check: agent/b
  - {pause: agent/a, write: any, nth: each}
  - start: agent/a
  - {check: node/a, status: {ipsec: {epoch: 1, ip: 198.18.0.1}}}
  - {send: pod/web, to: pod/db, reply: true}
  - resume: agent/a
  - {send: pod/web, to: pod/db, reply: true}
  - {check: agent/b, tableWrites: 0, table: xfrm_states}
  - check: agent/a
  - restart: agent/a
  - {check: agent/a, tableWrites: 0}
