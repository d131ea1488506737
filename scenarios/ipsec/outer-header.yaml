name: the kernel checks the outer header of ESP, and reassembles it, under both engines
version: 2
cluster: {nodes: [a, b], ipsec: true}
x-sealed: &sealed {from: node/b}
x-inner: &inner {src: pod/db, dst: pod/web}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - inject: node/a
    packet: [ipv4: {src: node/b, checksum: 1}, esp: *sealed, ipv4: *inner, udp]
    expect: {dropped: kernel/IP_CSUM, at: node/a}
  - inject: node/a
    packet: [ipv4: {src: node/b, length: 200}, esp: *sealed, ipv4: *inner, udp]
    expect: {dropped: kernel/PKT_TOO_SMALL, at: node/a}
  - inject: node/a
    packet: [ipv4: {src: node/b, moreFragments: true}, esp: *sealed, ipv4: *inner, udp]
    expect: {kept: awaiting_fragments, at: node/a}

  # The fragments of one packet, which is whole only with both.
  - inject: node/a
    packet: [ipv4: {src: node/b, id: 5, moreFragments: true}, esp: {spi: 1, seq: 99}]
    expect: kept
  - inject: node/a
    packet: [ipv4: {src: node/b, id: 5, offset: 1, next: esp}, raw: "000102030405060708090a0b0c0d0e0f101112131415161718191a1b"]
    expect: {dropped: XfrmInStateProtoError, at: node/a}

  # What ESP holds has a fate even if it looks like a link's own chatter.
  - inject: node/a
    packet: [ipv4: {src: node/b}, esp: *sealed, ipv4: {<<: *inner, next: 2}, raw: 1100eeff00000000]
    expect: {kept: taken_by_stack, at: pod/web}
  - inject: node/a
    packet: [ipv4: {src: node/b}, esp: *sealed, ipv6: *inner, icmp: {type: 135}]
    expect: {delivered: pod/web}
