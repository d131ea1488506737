name: a node with no room for a flow keeps those it has, and has room after a sweep
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22, "fd30::/64"]
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: "::/0", target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24, "2001:db8:e::/64"]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13, floatingIPs: ["2001:db8:e::13"]}
  - {send: pod/web, to: internet, flow: first, reply: true}

  # A node holds 8,192 flows.
  - repeat: 8191
    steps: [{send: pod/web, to: internet, srcPort: "${i}"}]
  - {send: pod/web, to: internet, expect: {dropped: flow_table_full, at: node/a}}
  - {send: pod/web, to: internet, family: 6, expect: {dropped: flow_table_full, at: node/a}}
  - {send: internet, to: 203.0.113.13, expect: {dropped: flow_table_full, at: node/a}}
  - {send: pod/web, to: internet, flow: first, reply: true}

  - advance: 5m
  - {check: node/a, table: flows, rows: 0}
  - {send: pod/web, to: internet, reply: true}
