name: ESP and XFRM policies need no datapath
version: 2
cluster: {nodes: [a], datapath: false}
steps:
  - {create: pod/web, node: a}
  - {inject: node/a, packet: [ipv4, esp: {spi: 4, seq: 1}], expect: dropped}
  - xfrm: node/a
    policies:
      - {dir: fwd, dst: pod/web, action: block}
      - {dir: fwd, family: 6, dst: pod/web, esp: {src: internet, dst: node/a}}
  - {send: internet, to: pod/web, expect: {dropped: XfrmInPolBlock, at: node/a}}
  - {send: internet, to: pod/web, family: 6, expect: {dropped: XfrmInTmplMismatch, at: node/a}}
  - {xfrm: node/a, clear: true}
