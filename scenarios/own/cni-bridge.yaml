name: the bridge plugin joins pods on two nodes
cluster:
  nodes: [a, b]
  cni: {config: testdata/bridge.conflist}
steps:
  - {create: pod/web, node: a}
  - {create: pod/cache, node: a}
  - {create: pod/db, node: b}
  - check: pod/web
    status: {ip: 10.0.1.2, ipv6: "fd00:0:0:1::2"}
  - send: pod/web
    to: pod/cache
    expect: {delivered: pod/cache, via: local, ttl: 64}
  - send: pod/web
    to: pod/db
    protocol: tcp
    reply: true
    expect: {delivered: pod/db, via: plain, ttl: 62}
  - cut: node/b
  - send: pod/web
    to: pod/db
    family: 6
    expect: {dropped: link_cut}
  - heal: node/b

  # The specification lets a plugin refuse a second ADD. The pod keeps its network.
  - {cni: pod/web, command: ADD, expect: error}
  - probe: cluster

  - delete: pod/cache
  - {cni: pod/cache, command: DEL, expect: ok}
  - check: node/a
    table: reservations
    rows: [{ip: 10.0.1.2, sandbox: web.1}, {ip: "fd00:0:0:1::2", sandbox: web.1}]
