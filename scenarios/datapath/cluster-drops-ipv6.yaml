name: the cluster network drops IPv6 for the same reasons as IPv4
cluster: {nodes: [a], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {send: pod/web, to: "fd00::ff:99", expect: {dropped: no_endpoint, at: node/a}}

  - {hold: agent/a, kinds: [node]}
  - create: node/b
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, family: 6, expect: {dropped: no_node_id, at: node/a}}
