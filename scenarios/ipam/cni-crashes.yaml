name: an ADD that dies at any write takes one address of each family
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a}
  - restart: agent/a
  - start: cni/web
  - advance: 30s
  - {check: pod/web, status: {ip: 10.0.0.1, ipv6: "fd00::1"}}
  - {check: node/a, table: local_pods, rows: [{ip: 10.0.0.1}, {ip: "fd00::1"}]}
