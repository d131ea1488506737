name: a restarted agent prunes nothing until its first listing is complete
cluster: {nodes: [a, b, c], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: c}
  - hold: agent/a
  - restart: agent/a
  - {release: agent/a, kinds: [node], count: 2}
  - advance: 6m
  - {send: pod/web, to: pod/db, reply: true}
  - {release: agent/a, kinds: [node, pod]}
  - advance: 6m
  - {send: pod/web, to: pod/db, reply: true}
  - release: agent/a
  - {check: node/a, status: {ipsec: {epoch: 1}}}
