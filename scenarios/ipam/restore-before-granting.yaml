name: a restarted operator grants nothing until it has read every node
reproduces: {ipam-grants-before-restore: unique-address}
cluster: {nodes: [a]}
steps:
  - {create: pod/old, node: a}
  - stop: operator
  - create: node/b
  - {create: pod/new, node: b}
  - {hold: operator, kinds: [node]}
  - start: operator
  - {release: operator, only: [node/b]}
  - {check: pod/new, status: {phase: Pending, reason: AwaitingBlock}}
  - release: operator
  - {check: pod/new, status: {ip: 10.0.1.1}}
