name: without routes in the underlay, the bridge plugin joins only the pods of one node
cluster:
  nodes: [a, b]
  cni: {config: testdata/bridge.conflist, underlayRoutes: false}
steps:
  - {create: pod/web, node: a}
  - {create: pod/cache, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/cache, reply: true}
  - {send: pod/web, to: pod/db, expect: {dropped: no_route, at: underlay}}
  # If this pod stayed, the run would break reachable.
  - delete: pod/db
