name: a generation stays while an agent has not heard that its peers have moved on
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {hold: agent/a, kinds: [node]}
  - {update: key/ipsec, spi: 2}
  - {hold: agent/a, kinds: [key]}
  - advance: 20m
  - {check: node/a, table: encrypt_keys, rows: [{key: 1}]}
  - {check: node/b, table: encrypt_keys, rows: [{key: 2}]}
  - {send: pod/web, to: pod/db, reply: true}
