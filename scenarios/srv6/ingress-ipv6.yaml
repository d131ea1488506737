name: an encapsulated IPv6 packet reaches a tap and a veth
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/vm, node: a, vpc: red, interface: tap}
  - {create: pod/web, node: a, vpc: red}

  # Both share a SID, and lose one hop.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/vm, ttl: 2}
      - udp: {}
    expect: {delivered: pod/vm, ttl: 1}
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/web}
      - udp: {}
    expect: {delivered: pod/web, ttl: 63}

  # An SRH with no segments left goes with the outer header.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - srh: {segments: ["2001:db8:ff01:2:e001::", sid/vm], left: 0}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {delivered: pod/vm}

  # Congestion carries inward.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm, ecn: ce}
      - ipv6: {src: "fd01::9", dst: pod/vm, ecn: ect0}
      - udp: {}
    expect: {delivered: pod/vm, ecn: ce}

  # A source outside our block carries no tag.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:aaaa:9:0:ffff:0:1", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {delivered: pod/vm}
