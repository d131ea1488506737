name: the macvlan plugin puts pods on the underlay itself
version: 2
cluster:
  nodes: [a, b, c]
  cni: {config: testdata/macvlan.conflist}
steps:
  - {create: pod/web, node: a}
  - {create: pod/cache, node: a}
  - {create: pod/db, node: b}
  - {create: pod/queue, node: c}

  # No node routes these packets, so their TTL stays as it was.
  - {send: pod/web, to: pod/cache, expect: {delivered: pod/cache, via: local, ttl: 64}}
  - {send: pod/web, to: pod/db, protocol: tcp, reply: true, expect: {delivered: pod/db, ttl: 64}}
  - {send: pod/web, to: pod/queue, family: 6, reply: true, expect: {delivered: pod/queue, ttl: 64}}

  # A cut stops a packet, and also the ARP request that has to go before one.
  - cut: node/b
  - {send: pod/web, to: pod/db, expect: {dropped: link_cut}}
  - {send: pod/queue, to: pod/db, expect: {dropped: link_cut}}
  - {send: pod/queue, to: pod/cache, reply: true}
  - heal: node/b

  - delete: pod/db
  - {create: pod/db, node: c}
  - {send: pod/web, to: pod/db, reply: true}
  - reboot: node/a
  - {send: pod/db, to: pod/web, family: 6, reply: true}
  - probe: cluster
