package enginetest

// RecycledNode fails at line 10 with the bug nodeid-from-pod-events.
const RecycledNode = `name: recycled node
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {hold: agent/a, kinds: [node]}
  - delete: node/b
  - {create: node/c, ip: 198.18.0.2}
  - {create: pod/db, node: c}
  - release: agent/a
  - {send: pod/web, to: pod/db, expect: {delivered: pod/db, via: esp}}
`

// RestartedInstance fails at line 12 with the bug gateway-nat-untagged.
const RestartedInstance = `name: restarted instance
cluster: {nodes: [a]}
steps:
  - {create: vpc/prod, subnets: [172.30.0.0/22], routes: [{to: 0.0.0.0/0, target: gateway/main}]}
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/one, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {send: pod/one, to: internet}
  - hold: agent/a
  - delete: pod/one
  - {create: pod/one, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {release: agent/a, as: coalesced}
  - {send: pod/one, to: internet}
`
