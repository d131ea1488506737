name: an orphan keeps its pods, takes no new ones, and goes with the last of them
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/24, 10.101.0.0/16], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {update: pool/blue, ipv4: {cidrs: [10.101.0.0/16]}}
  # The pod in the orphan is no demand, so nothing is granted in its place.
  - {check: node/a, status: {blocks: {blue: [10.100.0.0/24]}, orphans: {blue: [10.100.0.0/24]}}}

  - {create: pod/new, node: a, pool: blue}
  - {check: pod/new, status: {ip: 10.101.0.1}}
  - {create: pod/client, node: b}
  - {send: pod/client, to: pod/old, reply: true}

  - delete: pod/old
  - {check: node/a, status: {blocks: {blue: [10.101.0.0/24]}, orphans: {}}}
