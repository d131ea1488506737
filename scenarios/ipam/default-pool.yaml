name: pods of the default pool get an address of each family
cluster: {nodes: [a]}
steps:
  - create: node/b
  # The buffer has every node take its blocks before it has a pod.
  - {check: node/a, status: {blocks: {default: [10.0.0.0/24, "fd00::/120"]}, orphans: {}}}
  - {check: node/b, status: {blocks: {default: [10.0.1.0/24, "fd00::100/120"]}}}
  - {create: pod/web, node: a}
  - {create: pod/cache, node: a}
  - {create: pod/db, node: b}
  - {check: pod/web, status: {phase: Running, ip: 10.0.0.1, ipv6: "fd00::1"}}
  - {send: pod/web, to: pod/cache, reply: true, expect: {delivered: pod/cache, via: local}}
  - {send: pod/web, to: pod/db, family: 6, reply: true}

  - delete: pod/web
  - {check: node/a, table: local_pods, rows: [{ip: 10.0.0.2}, {ip: "fd00::2"}]}
  - {create: pod/next, node: a}
  - {check: pod/next, status: {ip: 10.0.0.1}}
