name: a packet for a pod in a restored pool reaches that pod and no other
reproduces: {ipam-forgets-orphans: expect}
# Waived so that the bug runs on to its harm: old and new both have 10.100.0.1.
allow: [unique-address]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/old, node: a, pool: blue}
  - {create: pod/client, node: b}
  - delete: pool/blue
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {create: pod/new, node: b, pool: blue}
  - {check: pod/old, status: {phase: Running, ip: 10.100.0.1}}
  - {check: pod/new, status: {phase: Running}}
  - {send: pod/client, to: 10.100.0.1, expect: {delivered: pod/old}}
