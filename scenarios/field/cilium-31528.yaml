# https://github.com/cilium/cilium/issues/31528
name: "cilium/cilium#31528: traffic follows a node's new address, and nothing of the old one stays"
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true}
  - {update: node/b, ip: 198.18.7.7, ipv6: "2001:db8::77"}
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/web, to: pod/db, reply: true, family: 6}
  - {check: node/a, table: node_ids, has: {ip: 198.18.7.7, id: 1}, lacks: [{ip: 198.18.0.2}, {ip: "2001:db8::2"}]}
  - {check: node/a, table: endpoints, lacks: [{node: 198.18.0.2}, {node: "2001:db8::2"}]}
  - {check: node/a, table: xfrm_states, rows: [{dir: in, src: 198.18.7.7}, {dir: out, dst: 198.18.7.7}]}
  - {check: node/a, table: xfrm_policies, lacks: {dst: 198.18.0.2}}
  - {check: node/b, table: xfrm_states, rows: [{dir: in, dst: 198.18.7.7}, {dir: out, src: 198.18.7.7}]}
