name: a refused update leaves the previous version serving, also after a restart
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {update: pool/blue, ipv4: {cidrs: [10.101.0.0/16], maskSize: 26}}
  - restart: operator
  - {check: pool/blue, status: {ready: false, reason: MaskSizeChanged}}
  - {create: pod/new, node: b, pool: blue}
  - {check: node/b, status: {blocks: {blue: [10.100.1.0/24]}}}
  - {check: node/a, status: {orphans: {}}}
