name: one tunnel carries both families, full packets and congestion marks
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true, size: 1372, expect: {delivered: pod/db, via: esp, src: pod/web, ttl: 62}}
  - {send: pod/web, to: pod/db, reply: true, size: 1352, family: 6, expect: {delivered: pod/db, via: esp, ttl: 62}}
  - {send: pod/web, to: pod/db, reply: true, protocol: tcp}
  - {send: pod/web, to: pod/db, reply: true, protocol: tcp, family: 6}
  - {send: pod/web, to: pod/db, reply: true, protocol: icmp}
  - {send: pod/web, to: pod/db, reply: true, protocol: icmp, family: 6}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a, ecn: ce}
      - esp: {from: node/b}
      - ipv4: {src: pod/db, dst: pod/web, ecn: ect0}
      - udp: {}
    expect: {delivered: pod/web, ecn: ce}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a, ecn: ce}
      - esp: {from: node/b}
      - ipv6: {src: pod/db, dst: pod/web, ecn: ect1}
      - udp: {}
    expect: {delivered: pod/web, ecn: ce}
  - inject: node/a
    packet:
      - ipv4: {src: node/b, dst: node/a, ecn: ce}
      - esp: {from: node/b}
      - ipv4: {src: pod/db, dst: pod/web}
      - udp: {}
    expect: {delivered: pod/web, ecn: not-ect}
