name: a restarted agent restores its addresses from the kernel, and its sweep repairs them
cluster: {nodes: [a]}
steps:
  - {create: pod/p1, node: a}
  - restart: agent/a
  - {create: pod/p2, node: a}
  - {check: pod/p2, status: {ip: 10.0.0.2}}

  - {tamper: node/a, table: local_pods, clear: true}
  - restart: agent/a
  - {create: pod/p3, node: a}
  - {check: pod/p3, status: {ip: 10.0.0.3}}
  - {cni: pod/p1, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/p1, command: CHECK, expect: ok}
  - {send: pod/p1, to: pod/p2, reply: true}
