name: a SID takes extension headers as RFC 8200 says, and answers another upper layer
version: 2
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/web, node: a, vpc: red}

  # Linux's own tunnels send an encapsulation limit.
  - inject: node/a
    packet:
      - ipv6: {dst: sid/web}
      - destination: {options: [{type: 4, value: "04"}]}
      - ipv4: {src: 10.1.0.9, dst: pod/web}
      - udp: {}
    expect: {delivered: pod/web}
  - inject: node/a
    packet:
      - ipv6: {}
      - hop-by-hop: {options: [{type: 5, value: "0000"}]}
      - srh: {segments: [sid/web], tag: 7, tlvs: [{type: 124, value: c0ffee}]}
      - fragment: {id: 1}
      - ipv6: {src: "fd01::9", dst: pod/web}
      - udp: {}
    expect: {delivered: pod/web}

  # The two high bits of an unknown option's type say what becomes of the packet.
  - inject: node/a
    packet:
      - ipv6: {dst: sid/web}
      - destination: {options: [{type: 0x9e}]}
      - ipv4: {src: 10.1.0.9, dst: pod/web}
      - udp: {}
    expect: {dropped: unknown_option, at: node/a, icmp: {type: 4, code: 2}}
  - inject: node/a
    packet:
      - ipv6: {dst: sid/web}
      - hop-by-hop: {options: [{type: 0x5e}]}
      - ipv6: {src: "fd01::9", dst: pod/web}
      - udp: {}
    expect: {dropped: unknown_option, at: node/a}

  # RFC 8986, section 4.1.1.
  - inject: node/a
    packet:
      - ipv6: {dst: sid/web}
      - udp: {port: 53}
    expect: {dropped: unexpected_next_header, at: node/a, icmp: {type: 4, code: 4}}
