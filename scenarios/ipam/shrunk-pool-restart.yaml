name: the orphans of a pool that shrank while the operator was down are rebuilt
reproduces: {ipam-orphans-lost-on-restart: unique-address}
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/24, 10.101.0.0/24], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - stop: operator
  - {update: pool/blue, ipv4: {cidrs: [10.101.0.0/24]}}
  - start: operator
  - {check: node/a, status: {blocks: {blue: [10.100.0.0/24]}, orphans: {blue: [10.100.0.0/24]}}}
  - restart: operator
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/24, 10.101.0.0/24]}}
  - {create: pod/new, node: b, pool: blue}
  - {check: pod/new, status: {ip: 10.101.0.1}}
