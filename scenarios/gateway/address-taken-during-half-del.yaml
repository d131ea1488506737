name: A port whose DEL has removed its row, but not its rules, still gives up an address that another pod wins
version: 2
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/red-1}]}
  - {create: pod/p1, node: a, vpc: red, floatingIPs: [203.0.113.4]}
  - {crash: cni/p1, write: table/nat}
  - delete: pod/p1
  - {check: node/a, table: ports, lacks: {port: p1}}
  - {check: node/a, table: nat, has: {port: p1, address: 203.0.113.4}}
  - {create: pod/p0, node: a, vpc: red, role: service, ephemeralIP: 203.0.113.4}
  - {send: internet, to: 203.0.113.4, expect: {delivered: pod/p0}}
  - {check: node/a, table: nat, lacks: {port: p1, address: 203.0.113.4}}
