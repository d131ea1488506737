name: an event costs an agent the rows of one pod or peer, however many there are
allow: [nothing-judged]
cluster: {nodes: 4, ipsec: true}
steps:
  - check: agent/n1
  - {create: pod/web, node: n2}
  - {check: agent/n1, tableWrites: 2}   # an endpoint for each family
  - create: node/n5
  - {check: agent/n1, tableWrites: 7}   # three addresses, two states, a policy and its key
  - {update: node/n5, labels: {rack: "7"}}
  - {check: agent/n1, tableWrites: 0, apiLists: 0}
  - delete: node/n5
  - {check: agent/n1, tableWrites: 7}
