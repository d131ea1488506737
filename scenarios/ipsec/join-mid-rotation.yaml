name: a node that joins or reboots mid-rotation builds every generation
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - stop: agent/a
  - {update: key/ipsec, spi: 2}
  - advance: 20m
  - {check: key/ipsec, status: {generations: [{spi: 1}, {spi: 2}]}}
  - {hold: agent/a, kinds: [key]}
  - reboot: node/b
  - create: node/c
  - {create: pod/cache, node: c}
  - {check: node/c, table: xfrm_states, rows: 8}
  - {check: node/c, table: encrypt_keys, rows: [{id: 1, key: 1}, {id: 2, key: 2}]}
  - {send: pod/db, to: pod/cache, reply: true}
  - start: agent/a
  - release: agent/a
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/web, to: pod/cache, reply: true}
