name: what arrives is delivered only if it is fresh ESP from a known peer
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - inject: node/a
    packet:
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: unencrypted, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: 198.18.9.9, dst: node/a}
      - esp: {from: node/b}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: no_node_id, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, spi: 7}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInNoStates, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, spi: 257}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInNoStates, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, corrupt: true}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateProtoError, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {spi: 1, seq: 9}
      - raw: "0011"
    expect: {dropped: XfrmInStateProtoError, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b}
      - raw: "0011"
    expect: {dropped: XfrmInStateProtoError, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b}
      - udp: {}
    expect: {dropped: XfrmInStateModeError, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a, next: 50}
      - raw: "00000001"
    expect: {dropped: XfrmInHdrError, at: node/a}
  # Tunnels end at IPv4 addresses.
  - inject: node/a
    packet:
      - ipv6: {src: node/b, dst: node/a}
      - esp: {from: node/b}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInNoStates, at: node/a}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b}
      - ipv4: {src: pod/db, dst: 10.0.0.99}
      - udp: {}
    expect: {dropped: no_endpoint, at: node/a}
  # None of that has put the sender out of step.
  - {send: pod/db, to: pod/web}
