# Reduced from the report oxidecomputer/omicron#7541.
name: "oxidecomputer/omicron#7541: a second service port does not cost the first its default route"
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/ntp, node: a, vpc: prod, role: service, snat: {ip: 203.0.113.11, ports: 1024-16383}}
  - {create: pod/dns, node: a, vpc: prod, role: service, floatingIPs: [203.0.113.53]}
  - update: vpc/prod
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: 192.0.2.0/24, target: drop, custom: true}]

  - check: node/a
    table: router
    has: [{port: ntp, to: 0.0.0.0/0, action: gateway}, {port: ntp, to: 192.0.2.0/24}, {port: dns, to: 192.0.2.0/24}]
  - {send: pod/ntp, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.11}}
  - {send: pod/dns, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.53}}
