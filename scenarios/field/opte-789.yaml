# Reduced from the report oxidecomputer/opte#789.
name: "oxidecomputer/opte#789: a busy SNAT flow keeps its port through a rule change"
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 5000-5000}}
  - {send: pod/web, to: internet, protocol: tcp, flow: long, reply: true, expect: {delivered: internet, srcPort: 5000}}

  # Only the cached flow is used, for three times the idle time.
  - repeat: 6
    steps:
      - advance: 30s
      - {send: pod/web, to: internet, protocol: tcp, flow: long, reply: true}

  # A new binding would now have thousands of ports to choose from.
  - {update: pod/web, snat: {ports: 1024-65535}}
  - update: vpc/prod
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: 192.0.2.0/24, target: drop}]
  - {send: pod/web, to: internet, protocol: tcp, flow: long, reply: true, expect: {delivered: internet, srcPort: 5000}}
  - {check: node/a, table: ports, has: [{port: web, epoch: 4}]}
  - {check: node/a, table: flows, has: [{port: web, externalPort: 5000, epoch: 4}]}
