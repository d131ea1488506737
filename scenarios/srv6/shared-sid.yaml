name: Where two nodes have one ID, a packet for their common SID is in the VPC of the node that it comes to
requires: [fib-table]
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: vpc/green, subnets: [10.1.0.0/24]}
  - {create: pod/p1, node: b, vpc: blue}
  - {create: pod/p2, node: a, vpc: green}
  - {update: node/a, srv6ID: 2}
  - inject: node/a
    packet: [{ipv6: {dst: "2001:db8:ff01:2:e001::"}}, {ipv4: {dst: 10.1.0.2}}, {udp: {}}]
    expect: {delivered: pod/p2}
  - inject: node/b
    packet: [{ipv6: {dst: "2001:db8:ff01:2:e001::"}}, {ipv4: {dst: 10.1.0.2}}, {udp: {}}]
    expect: {delivered: pod/p1}
