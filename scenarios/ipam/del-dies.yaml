# Found by the explorer. DEL freed the address and died with the link still up, so
# the block went back; a restarted agent then took the address from the link again.
name: an address is not free while a link still has it
allow: [nothing-judged, pod-never-ran]
cluster: {nodes: [a, b]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/30], maskSize: 30}}
  - {create: pod/web, node: a, pool: blue}
  - {create: pod/rival, node: b, pool: blue}
  - {crash: cni/web, write: table/links}
  - {cni: pod/web, command: DEL, expect: error}
  - restart: agent/a
  - start: cni/web
  - advance: 30s
  - {check: pod/web, status: {ip: 10.100.0.1}}
  - {check: pod/rival, status: {phase: Pending, reason: PoolExhausted}}
