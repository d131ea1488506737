name: a node opens ESP in both modes with the states that it is given
version: 2
requires: [esp]
cluster: {nodes: [a, b], datapath: false}
x-key: &key 000102030405060708090a0b0c0d0e0f10111213
steps:
  - {create: pod/web, node: a}
  - xfrm: node/a
    states:
      - {src: internet, dst: node/a, family: 6, spi: 1, key: *key, esn: true, seq: 0x100000000}
      - {src: node/b, dst: node/a, spi: 2, key: *key, mode: transport}
    policies:
      - {dir: fwd, src: 192.0.2.0/24, esp: {src: internet, dst: node/a, family: 6}}
      - {dir: in, src: node/b, esp: {mode: transport}}
  - inject: node/a
    packet: [ipv6, esp: {spi: 1, key: *key, esn: true, seq: 0x100000001}, ipv4: {src: 192.0.2.1, dst: pod/web}, udp]
    expect: {delivered: pod/web}
  - inject: node/a
    packet: [ipv4: {src: node/b}, esp: {spi: 2, key: *key}, icmp]
    expect: {delivered: node/a}
  - inject: node/a
    packet: [ipv4: {src: node/b}, esp: {spi: 2, seq: 2, key: *key, corrupt: true}, icmp]
    expect: {dropped: XfrmInStateProtoError}

  - xfrm: node/b
    states: [{src: node/b, dst: node/a, spi: 2, key: *key, mode: transport, seq: 9}]
    policies: [{dir: out, src: node/b, dst: node/a, esp: {mode: transport}}]
  - {send: node/b, to: node/a}
  - {xfrm: node/b, clear: true}
  - {send: node/b, to: node/a, expect: {dropped: XfrmInTmplMismatch, at: node/a}}
