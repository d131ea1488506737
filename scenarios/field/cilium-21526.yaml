# From cilium/cilium#21526: the operator is down while a node joins, and starts
# with the new node first in its listing.
name: "cilium/cilium#21526: a node that joined while the operator was down gets blocks of its own"
reproduces: {ipam-grants-before-restore: unique-address}
cluster: {nodes: [b]}
steps:
  - {create: pod/old, node: b}
  - stop: operator
  - create: node/a
  - {create: pod/new, node: a}
  - start: operator
  - {check: node/a, status: {blocks: {default: [10.0.1.0/24, "fd00::100/120"]}}}
  - {send: pod/new, to: pod/old, reply: true}
