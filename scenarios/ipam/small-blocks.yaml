name: every address of a block of one or two is usable, and a freed block returns last
cluster: {nodes: [a]}
steps:
  - create: pool/blue
    ipv4: {cidrs: [10.100.0.0/30], maskSize: 32}
    ipv6: {cidrs: ["fd00:100::/126"], maskSize: 127}
  - {create: pod/p1, node: a, pool: blue}
  - {create: pod/p2, node: a, pool: blue}
  - {check: pod/p1, status: {ip: 10.100.0.0, ipv6: "fd00:100::"}}
  - {check: pod/p2, status: {ip: 10.100.0.1, ipv6: "fd00:100::1"}}
  - {send: pod/p2, to: pod/p1, family: 6, reply: true}
  - delete: pod/p1
  - {create: pod/p3, node: a, pool: blue}
  - {check: node/a, status: {blocks: {blue: [10.100.0.1/32, 10.100.0.2/32, "fd00:100::/127"]}}}
