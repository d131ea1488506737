# Reduced from the report oxidecomputer/opte#466.
name: "oxidecomputer/opte#466: a TCP connection reopens at once with the same ports"
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {create: pod/db, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 5000-5000}}
  - repeat: 3
    steps:
      - {send: pod/web, to: internet, protocol: tcp, srcPort: 40000, port: 443, reply: true}
      - {send: pod/db, to: internet, protocol: tcp, srcPort: 40000, port: 443, reply: true}
      - {send: internet, to: 203.0.113.13, protocol: tcp, srcPort: 40001, port: 80, reply: true, expect: {delivered: pod/web}}
