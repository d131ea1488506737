name: every reason to drop an encapsulated IPv6 packet
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/vm, node: a, vpc: red, interface: tap}
  - {create: pod/web, node: a, vpc: red}

  # Function 0xD is not registered.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: "2001:db8:ff01:1:d001::"}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: unknown_function, at: node/a}

  # Neither is argument 2, and 0 never is.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: "2001:db8:ff01:1:e002::"}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: unknown_argument, at: node/a}
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: "2001:db8:ff01:1:e000::"}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: unknown_argument, at: node/a}

  # The source is in our block, with the tag of some other VPC.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9:0:ffff:0:1", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: wrong_tenant, at: node/a}

  # End.DT46 must be the last segment.
  - inject: node/a
    packet:
      - ipv6: {src: node/b, dst: sid/vm}
      - srh: {segments: [sid/vm, "2001:db8:ff01:2:e001::"], left: 1}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: segments_left, at: node/a, icmp: {type: 4, code: 0}}

  # The outer header announces Ethernet.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm, next: 143}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: unexpected_next_header, at: node/a}

  # The inner header is cut short, or of the other version.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm, next: 41}
      - raw: "6000000000081140"
    expect: {dropped: malformed_inner, at: node/a}
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm, next: 41}
      - ipv4: {src: 10.1.0.9, dst: pod/vm}
      - udp: {}
    expect: {dropped: malformed_inner, at: node/a}

  # The sender would not understand the congestion mark.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm, ecn: ce}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {}
    expect: {dropped: ecn_violation, at: node/a}

  # The last hop is used up.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/vm, ttl: 1}
      - udp: {}
    expect: {dropped: ttl_exceeded, at: node/a}

  # No pod has the address.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: "fd01::77"}
      - udp: {}
    expect: {dropped: no_route, at: node/a}

  # It fits the underlay, but not the link.
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/vm}
      - ipv6: {src: "fd01::9", dst: pod/vm}
      - udp: {size: 1400}
    expect: {dropped: too_big, at: node/a}
