name: a node keeps eight spare addresses of the default pool
cluster: {nodes: []}
steps:
  - delete: pool/default
  - {create: pool/default, ipv4: {cidrs: [10.0.0.0/24], maskSize: 29}}
  - create: node/a
  # Two blocks of six addresses hold four pods and the buffer.
  - repeat: 4
    steps:
      - {create: "pod/p${i}", node: a}
  - {check: node/a, status: {blocks: {default: [10.0.0.0/29, 10.0.0.8/29]}}}
  - {create: pod/p5, node: a}
  - {check: node/a, status: {blocks: {default: [10.0.0.0/29, 10.0.0.8/29, 10.0.0.16/29]}}}
  - delete: pod/p1
  - {check: node/a, status: {blocks: {default: [10.0.0.0/29, 10.0.0.8/29]}}}
