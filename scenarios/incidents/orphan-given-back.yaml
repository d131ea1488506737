# With this seed the pod gives up its address between the operator's read and its write.
name: a new node gets back the orphan block in which a pod of the old one lived
version: 2
seed: 8
allow: [nothing-judged]
cluster: {nodes: [b]}
steps:
  - {create: pool/green, ipv6: {cidrs: [fd00:100::10/126], maskSize: 126}}
  - {create: pod/web, node: b, pool: green}
  - {update: pool/green, ipv6: {cidrs: [fd00:100::8/125]}}
  - delete: node/b
  - create: node/b
  - {check: pod/web, status: {phase: Running, ipv6: "fd00:100::9"}}
