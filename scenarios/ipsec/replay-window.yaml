name: the replay window takes 32 sequence numbers in any order, each once
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 0}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateSeqError}
  # A forged packet does not move the window.
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 1000, corrupt: true}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateProtoError}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 40}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: delivered
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 40}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateSeqError}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 9}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: delivered
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 9}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateSeqError}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a}
      - esp: {from: node/b, seq: 8}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {dropped: XfrmInStateSeqError}
  # The sender is now behind the window, until a new key starts both afresh.
  - {update: key/ipsec, spi: 2}
