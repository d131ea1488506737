name: a flow follows its Service to another backend
cluster: {nodes: [a, b], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/old, node: b, labels: {app: dns}}
  - {create: service/dns, selector: {app: dns}, ports: [{port: 53, protocol: udp}]}
  - {send: pod/client, to: service/dns, flow: lookups}
  - {create: pod/new, node: b, labels: {app: dns}}
  - delete: pod/old
  - {send: pod/client, flow: lookups, expect: {delivered: pod/new}}
