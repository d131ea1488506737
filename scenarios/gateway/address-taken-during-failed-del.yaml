name: A port whose DEL has failed still gives up an address that another pod wins
version: 2
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/red-1}]}
  - {create: pod/old, node: a, vpc: red, floatingIPs: [203.0.113.4]}
  - {fail: cni/old, write: table/ports}
  - delete: pod/old
  - {create: pod/new, node: a, vpc: red, role: service, ephemeralIP: 203.0.113.4}
  - {check: node/a, table: ports, has: {port: old}}
  - {check: node/a, table: nat, lacks: {port: old, address: 203.0.113.4}}
  - {send: internet, to: 203.0.113.4, expect: {delivered: pod/new}}
