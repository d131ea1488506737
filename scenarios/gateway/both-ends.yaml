name: either end can send on a translated flow
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/client, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 2000-2001}}
  - {create: pod/server, node: a, vpc: prod, ephemeralIP: 203.0.113.13, floatingIPs: [203.0.113.20]}

  # The far end sends to the address and port that it saw, for as long as NAT remembers them.
  - {send: pod/client, to: internet, flow: out}
  - {send: internet, flow: out, expect: {delivered: pod/client, via: nat}}
  - advance: 6m
  - {send: internet, flow: out, close: true, expect: {dropped: no_nat_flow}}

  - {send: internet, to: 203.0.113.13, flow: in, protocol: tcp}
  - {send: pod/server, flow: in, close: true, expect: {delivered: internet, src: 203.0.113.13}}

  # Each unnamed send is a socket of its own, and so takes a port of its own.
  - advance: 6m
  - {send: pod/client, to: internet}
  - {send: pod/client, to: internet}
  - {send: pod/client, to: internet, expect: {dropped: snat_exhausted}}
