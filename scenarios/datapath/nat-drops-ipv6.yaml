name: NAT drops IPv6 for the same reasons as IPv4
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: ["fd30::/64"]
    routes: [{to: "::/0", target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: ["2001:db8:e::/64"]}
  - {create: pod/private, node: a, vpc: prod}
  - {send: pod/private, to: internet, family: 6, expect: {dropped: no_nat_rule, at: node/a}}

  # GRE has no ports to go by.
  - {create: pod/web, node: a, vpc: prod, floatingIPs: ["2001:db8:e::13"]}
  - inject: node/a
    packet: [{ipv6: {src: "2001:db8:ffff::1", dst: "2001:db8:e::13", next: 47}}, {raw: "0000080000000000"}]
    expect: {dropped: nat_unsupported, at: node/a}
