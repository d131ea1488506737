name: NAT drops what has no ports to go by
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - inject: node/a
    packet: [{ipv4: {src: 198.51.100.1, dst: 203.0.113.13, next: 47}}, {raw: "0000080000000000"}]
    expect: {dropped: nat_unsupported, at: node/a}
