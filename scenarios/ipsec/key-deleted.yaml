name: tunnels outlive a deleted key, and a new key replaces them
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - delete: key/ipsec
  - advance: 6m
  - {send: pod/web, to: pod/db, reply: true}
  - create: node/c
  - {create: pod/cache, node: c}
  - {send: pod/web, to: pod/cache, expect: {dropped: XfrmOutPolBlock, at: node/a}}
  - create: key/ipsec
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/web, to: pod/cache, reply: true}
