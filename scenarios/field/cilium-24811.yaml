# https://github.com/cilium/cilium/issues/24811
name: "cilium/cilium#24811: a node that hears of a new key after the grace period is not cut off"
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {hold: agent/b, kinds: [key]}
  - {update: key/ipsec, spi: 2}
  - advance: 30m
  - {send: pod/web, to: pod/db, reply: true}
  - release: agent/b
  - {send: pod/web, to: pod/db, reply: true}
  - advance: 5m
  - {check: node/b, table: xfrm_states, lacks: {spi: 1}}
  - {send: pod/web, to: pod/db, reply: true}
