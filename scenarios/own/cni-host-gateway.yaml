name: routes lead to other nodes' pods by next hop, as with flannel's host-gw
cluster:
  nodes: [a, b, c]
  cni: {config: testdata/bridge.conflist}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {exec: node/a, command: [ip, route, add, 10.0.2.0/24, via, 198.18.0.2]}
  - {exec: node/a, command: [ip, route, add, "fd00:0:0:2::/64", via, "2001:db8::2"]}
  - {exec: node/b, command: [ip, route, add, 10.0.1.0/24, via, 198.18.0.1]}
  - {exec: node/b, command: [ip, route, add, "fd00:0:0:1::/64", via, "2001:db8::1"]}
  - {send: pod/web, to: pod/db, protocol: tcp, reply: true, expect: {delivered: pod/db, ttl: 62}}
  - {send: pod/web, to: pod/db, family: 6, reply: true, expect: {delivered: pod/db, ttl: 62}}

  # The frame goes to the next hop, wherever the pod is. Node c passes it on, and takes one off the TTL.
  - {exec: node/a, command: [ip, route, replace, 10.0.2.0/24, via, 198.18.0.3]}
  - {exec: node/a, command: [ip, route, replace, "fd00:0:0:2::/64", via, "2001:db8::3"]}
  - {send: pod/web, to: pod/db, expect: {delivered: pod/db, ttl: 61}}
  - {send: pod/web, to: pod/db, family: 6, expect: {delivered: pod/db, ttl: 61}}
  - cut: node/c
  - {send: pod/web, to: pod/db, expect: {dropped: link_cut}}
  - {send: pod/db, to: pod/web}
  - {exec: node/a, command: [ip, route, replace, 10.0.2.0/24, via, 198.18.0.2]}
  - {exec: node/a, command: [ip, route, replace, "fd00:0:0:2::/64", via, "2001:db8::2"]}
  - {send: pod/web, to: pod/db}
  - heal: node/c

  # Only the nodes are on the link.
  - {exec: node/a, command: [ip, route, add, 10.0.9.0/24, via, 192.0.2.1], status: 2}
