name: rotation loses nothing, whichever write an agent dies at
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {crash: agent/a, write: any, nth: each}
  - {update: key/ipsec, spi: 2}
  - {send: pod/web, to: pod/db, reply: true}
  - advance: 5m
  - {send: pod/web, to: pod/db, reply: true}
  - start: agent/a
  - {send: pod/web, to: pod/db, reply: true}
  - {check: node/a, status: {ipsec: {epoch: 1}}}
