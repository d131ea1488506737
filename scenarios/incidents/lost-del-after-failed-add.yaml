# The pool has two addresses for node b. A lease of the first sandbox would exhaust it.
name: an ADD that fails holds no address, since its DEL may fail too
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a, pool: green}
  - {create: pool/green, ipv4: {cidrs: [10.100.0.0/29], maskSize: 30}}
  - {create: pod/db, node: b, pool: green}
  - {fail: cni/cache, times: 2}
  - {create: pod/cache, node: b, pool: green}
  - advance: 5s
  - {check: pod/cache, status: {phase: Running, sandbox: cache.2}}
