name: flannel dies, freezes and is refused between a peer's neighbour entry and its route
version: 2
cluster: {nodes: [a], agents: [flannel]}
steps:
  - {create: pod/web, node: a}

  - {crash: flannel/a, write: table/routes}
  - create: node/b
  - {create: pod/db, node: b}
  - {check: node/a, table: neighbors, has: {ip: 10.0.2.0}}
  - {send: pod/web, to: pod/db, expect: dropped}
  - start: flannel/a
  - {send: pod/web, to: pod/db, reply: true}

  - {pause: flannel/a, write: table/routes}
  - create: node/c
  - {create: pod/cache, node: c}
  - {send: pod/web, to: pod/cache, expect: dropped}
  - probe: cluster
  - resume: flannel/a
  - {send: pod/web, to: pod/cache, reply: true}

  # It retries on a timer, so only the converged cluster must reach this pod.
  - {fail: flannel/a, write: table/routes, times: 2}
  - create: node/d
  - {create: pod/queue, node: d}
