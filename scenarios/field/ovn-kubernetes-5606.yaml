# Reduced from the report ovn-kubernetes/ovn-kubernetes#5606.
name: "ovn-kubernetes/ovn-kubernetes#5606: a floating address moves while its first node reboots"
cluster: {nodes: [a, b]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/first, node: a, vpc: prod, floatingIPs: [203.0.113.20]}
  - {create: pod/second, node: b, vpc: prod}

  # The node comes back with the address, and hears of the move late.
  - hold: agent/a
  - reboot: node/a
  - {update: pod/first, floatingIPs: []}
  - {update: pod/second, floatingIPs: [203.0.113.20]}
  - {check: node/a, table: nat, has: [{port: first, address: 203.0.113.20}]}
  - release: agent/a

  - {check: node/a, table: nat, lacks: [{address: 203.0.113.20}]}
  - {check: node/b, table: nat, has: [{port: second, address: 203.0.113.20}]}
  - {send: pod/first, to: internet, expect: {dropped: no_nat_rule}}
  - {send: pod/second, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.20}}
  - {send: internet, to: 203.0.113.20, reply: true, expect: {delivered: pod/second}}
