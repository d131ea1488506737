name: SNAT lets in only its own flows, and frees their ports after a minute
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 5000-5001}}
  - {send: internet, to: 203.0.113.11, port: 5000, expect: {dropped: no_nat_flow, at: node/a}}

  - {send: pod/web, to: internet, flow: busy, reply: true}
  - {send: pod/web, to: internet, srcPort: 7000, port: 53, reply: true}
  - {send: pod/web, to: internet, expect: {dropped: snat_exhausted, at: node/a}}
  - {send: pod/web, to: internet, protocol: tcp}

  # A bound port is closed to all but the flow's remote end.
  - {send: internet, to: 203.0.113.11, port: 5000, srcPort: 54, expect: {dropped: no_nat_flow}}
  - {send: internet, to: 203.0.113.11, port: 5001, srcPort: 54, expect: {dropped: no_nat_flow}}

  - advance: 59s
  - {send: pod/web, to: internet, flow: busy, reply: true}
  - {send: pod/web, to: internet, expect: {dropped: snat_exhausted}}
  - advance: 1s
  - {send: internet, to: 203.0.113.11, port: 5000, srcPort: 53, expect: {dropped: no_nat_flow}}
  - {send: internet, to: 203.0.113.11, port: 5001, srcPort: 53, expect: {dropped: no_nat_flow}}
  - {send: pod/web, to: internet, reply: true}
  - {send: pod/web, to: internet, expect: {dropped: snat_exhausted}}

  - advance: 5m
  - {check: node/a, table: flows, lacks: [{port: web}]}
