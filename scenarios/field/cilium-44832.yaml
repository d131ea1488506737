# From cilium/cilium#44832: a dual-stack node's IPv6 claim fails, and the
# rollback frees its IPv4 block, which is in use.
name: "cilium/cilium#44832: a failure in IPv6 does not free the node's IPv4 block"
cluster: {nodes: [a, b]}
steps:
  - create: pool/blue
    ipv4: {cidrs: [10.100.0.0/23], maskSize: 24}
    ipv6: {cidrs: ["fd00:100::/120"], maskSize: 120}
  - {create: pod/old, node: a, pool: blue}

  # At the restart the IPv6 block fits no CIDR, and no other can be had.
  - {update: pool/blue, ipv6: {cidrs: []}}
  - restart: operator
  - {create: pod/waiting, node: a, pool: blue}
  - {check: pod/waiting, status: {phase: Pending, reason: PoolExhausted}}
  - check: node/a
    status: {blocks: {blue: [10.100.0.0/24, "fd00:100::/120"]}, orphans: {blue: ["fd00:100::/120"]}}

  - {update: pool/blue, ipv6: {cidrs: ["fd00:101::/112"]}}
  - {create: pod/new, node: b, pool: blue}
  - {check: pod/new, status: {ip: 10.100.1.1}}
  - {send: pod/new, to: pod/old, reply: true}
