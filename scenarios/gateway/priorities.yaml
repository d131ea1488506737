name: floating beats ephemeral beats SNAT, but a reply leaves the way its flow came in
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, snat: {ip: 203.0.113.11}}
  - {send: pod/web, to: internet, flow: out, expect: {delivered: internet, src: 203.0.113.11}}
  - {update: pod/web, ephemeralIP: 203.0.113.13}
  - {send: pod/web, to: internet, flow: out, expect: {delivered: internet, src: 203.0.113.13}}
  - {update: pod/web, floatingIPs: [203.0.113.20]}
  - {send: pod/web, to: internet, flow: out, reply: true, expect: {delivered: internet, src: 203.0.113.20}}

  # More floating addresses share the new flows, and leave the old one alone.
  - {update: pod/web, floatingIPs: [203.0.113.18, 203.0.113.19, 203.0.113.20, 203.0.113.21]}
  - {send: pod/web, to: internet, flow: out, expect: {delivered: internet, src: 203.0.113.20}}
  - repeat: 24
    steps: [{send: pod/web, to: internet, srcPort: "40${i}", port: 53}]
  - check: node/a
    table: flows
    has: [{address: 203.0.113.18}, {address: 203.0.113.19}, {address: 203.0.113.21}]
    lacks: [{address: 203.0.113.13}]

  # No route would let these replies out, and no rule would choose this address.
  - {send: internet, to: 203.0.113.13, flow: in, protocol: tcp, reply: true, expect: {delivered: pod/web}}
  - {update: vpc/prod, routes: [{to: 0.0.0.0/0, target: drop}]}
  - {send: internet, to: 203.0.113.13, flow: in, protocol: tcp, reply: true, close: true, expect: {delivered: pod/web}}
  - {send: internet, to: 203.0.113.13, reply: true, expect: {delivered: pod/web}}
  - {send: pod/web, to: internet, flow: out, expect: {dropped: router_drop}}
