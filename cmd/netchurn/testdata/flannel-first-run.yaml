name: flannel restarts, hears late of a node, and sees it reboot
cluster: {nodes: [a, b], agents: [flannel]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/server, node: b}
  - {send: pod/client, to: pod/server, protocol: tcp, flow: session, reply: true}
  - restart: flannel/a
  - {send: pod/client, flow: session, reply: true}
  - {hold: flannel/a, kinds: [node]}
  - create: node/c
  - {create: pod/late, node: c}
  - {send: pod/client, to: pod/late, expect: dropped}
  - {send: pod/server, to: pod/late, reply: true}
  - release: flannel/a
  - {send: pod/client, to: pod/late, reply: true}
  - {check: node/a, table: routes, has: {to: 10.0.3.0/24}}
  - {reboot: node/c, del: true}
