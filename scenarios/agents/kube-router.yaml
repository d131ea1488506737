name: kube-router routes to a late node, and keeps a connection through a restart
version: 2
cluster: {nodes: [a, b], agents: [../upstream/kube-router/testdata/agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - create: node/c
  - {create: pod/cache, node: c}
  # BGP sessions come up by a timer.
  - advance: 12s
  - {check: node/a, table: routes, has: {to: 10.0.3.0/24, via: 198.18.0.3}}
  - {send: pod/web, to: pod/cache, reply: true}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: session, reply: true}
  - restart: kube-router/a
  - {send: pod/web, flow: session, reply: true}
