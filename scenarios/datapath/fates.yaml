name: fragments, a forwarded ping and a message for the kernel each have a fate
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}

  # A UDP checksum of 0 is none, so the last fragment can have any bytes.
  - inject: node/a
    packet:
      - ipv4: {dst: pod/web, id: 7, moreFragments: true}
      - udp: {size: 8, length: 24, checksum: 0}
    expect: {kept: awaiting_fragments, at: pod/web}
  - inject: node/a
    packet:
      - ipv4: {dst: pod/web, id: 9, moreFragments: true}
      - udp: {size: 8, port: 9001}
    expect: kept
  - inject: node/a
    packet:
      - ipv4: {dst: pod/web, id: 7, offset: 2, next: udp}
      - raw: "0001020304050607"
    expect: {delivered: pod/web, port: 9000}

  # The queue holds as much again, and this is another fragment all the same.
  - inject: node/a
    packet:
      - ipv4: {dst: pod/web, id: 8, moreFragments: true}
      - udp: {size: 8}
    expect: kept
  - inject: node/a
    packet:
      - ipv6: {dst: node/a}
      - fragment: {offset: 1}
      - raw: "0001020304050607"
    expect: {kept: awaiting_fragments, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: internet, moreFragments: true}
      - udp: {size: 8}
    expect: {kept: awaiting_fragments, at: internet}

  - {inject: node/a, packet: [ipv4: {dst: 192.0.2.9}, icmp], expect: {dropped: no_route, at: underlay}}
  - {inject: node/a, packet: [ipv6: {dst: "2001:db8:7::9"}, icmp], expect: {dropped: no_route, at: underlay}}
  - {inject: node/a, packet: [ipv4: {dst: node/b}, icmp], expect: {delivered: node/b}}

  # What looks like an answer is told from the answer that it causes.
  - inject: node/a
    packet: [ipv6: {dst: pod/web}, ipv6, icmp: {type: 1}]
    expect: {dropped: kernel/IP_NOPROTO, at: pod/web, icmp: {type: 4}}
  - inject: node/a
    packet: [ipv4: {dst: pod/web, next: 58}, icmp: {type: 3}]
    expect: {dropped: kernel/IP_NOPROTO, at: pod/web, icmp: {type: 3}}

  # This segment's header has a length of 0.
  - inject: node/a
    packet: [ipv4: {dst: pod/web, next: tcp}, raw: 9c40005000000000000000000002ffffdead0000]
    expect: {dropped: kernel/PKT_TOO_SMALL, at: pod/web}

  # An IGMP query.
  - {inject: node/a, packet: [ipv4: {dst: node/a, next: 2}, raw: 1100eeff00000000], expect: {kept: taken_by_stack, at: node/a}}

  # A reboot empties the queues, so this is no duplicate.
  - reboot: node/a
  - inject: node/a
    packet:
      - ipv6: {dst: node/a}
      - fragment: {offset: 1}
      - raw: "0001020304050607"
    expect: kept
