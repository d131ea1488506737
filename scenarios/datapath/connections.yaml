name: a connection outlasts an outage, and not its server
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b, ip: 10.0.1.9}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: f, reply: true}

  - cut: node/b
  - {send: pod/web, flow: f, expect: {dropped: link_cut}}
  - heal: node/b
  - {send: pod/web, flow: f, reply: true}

  # The new pod has the address but not the socket, so its kernel answers with a reset.
  - delete: pod/db
  - {create: pod/db, node: b, ip: 10.0.1.9}
  - {send: pod/db, flow: f, expect: {dropped: connection_lost, at: pod/db}}
  - {send: pod/web, flow: f, expect: {dropped: kernel/NO_SOCKET, at: pod/db}}
  - {send: pod/web, flow: f, close: true, expect: {dropped: connection_reset, at: pod/web}}

  - {send: pod/web, to: pod/db, protocol: tcp, flow: f, reply: true}
---
name: a reboot ends the connections of a node's pods
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a, ip: 10.0.0.9}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: f, reply: true}
  - reboot: node/a
  - {send: pod/web, flow: f, expect: {dropped: connection_lost, at: pod/web}}
  - {send: pod/db, flow: f, expect: {dropped: kernel/NO_SOCKET, at: pod/web}}
  - {send: pod/db, flow: f, expect: {dropped: connection_reset, at: pod/db}}
