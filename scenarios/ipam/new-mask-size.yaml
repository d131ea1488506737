name: a pool that comes back with another mask size grants around its old blocks
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {hold: operator, kinds: [pool]}
  - delete: pool/blue
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 28}}
  - {release: operator, as: coalesced}
  - {create: pod/new, node: b, pool: blue}
  - {check: node/b, status: {blocks: {blue: [10.100.1.0/28]}}}
  - {check: node/a, status: {blocks: {blue: [10.100.0.0/24]}, orphans: {}}}
