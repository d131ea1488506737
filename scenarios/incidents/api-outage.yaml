name: pods keep their network while the API is down, and what was put off follows
version: 2
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {create: pod/old, node: b}
  - stop: api
  - restart: agent/a
  - advance: 11m
  - {send: pod/web, to: pod/db, reply: true}

  # No kubelet hears of these.
  - {create: pod/late, node: a}
  - delete: pod/old
  - {check: node/a, table: links, rows: [{name: web.1}]}
  - {send: pod/web, to: pod/old}

  - start: api
  - {check: pod/old, exists: false}
  - {send: pod/late, to: pod/db, reply: true}
