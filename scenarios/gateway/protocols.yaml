name: UDP, TCP and ICMP echo are translated both ways
cluster: {nodes: [a, b]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22, "fd30::/64"]
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: "::/0", target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24, "2001:db8:e::/64"]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13, floatingIPs: ["2001:db8:e::13"]}
  - {create: pod/vm, node: b, vpc: prod, interface: tap, floatingIPs: [203.0.113.14], ephemeralIP: "2001:db8:e::14"}
  - {create: pod/low, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 2000-2000}}
  - {create: pod/high, node: b, vpc: prod, interface: tap, snat: {ip: 203.0.113.11, ports: 3000-3000}}

  - {send: pod/web, to: internet, protocol: udp, reply: true, expect: {delivered: internet, via: nat, src: 203.0.113.13}}
  - {send: pod/web, to: internet, protocol: udp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::13"}}
  - {send: pod/vm, to: internet, protocol: udp, reply: true, expect: {delivered: internet, src: 203.0.113.14}}
  - {send: pod/vm, to: internet, protocol: udp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::14"}}
  - {send: internet, to: 203.0.113.13, protocol: udp, reply: true, expect: {delivered: pod/web, via: nat, src: 198.51.100.1}}
  - {send: internet, to: "2001:db8:e::14", protocol: udp, family: 6, reply: true, expect: {delivered: pod/vm, via: nat}}
  - {send: pod/low, to: internet, protocol: udp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 2000}}
  - {send: pod/high, to: internet, protocol: udp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 3000}}

  - {send: pod/web, to: internet, protocol: tcp, reply: true, expect: {delivered: internet, via: nat, src: 203.0.113.13}}
  - {send: pod/web, to: internet, protocol: tcp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::13"}}
  - {send: pod/vm, to: internet, protocol: tcp, reply: true, expect: {delivered: internet, src: 203.0.113.14}}
  - {send: pod/vm, to: internet, protocol: tcp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::14"}}
  - {send: internet, to: 203.0.113.13, protocol: tcp, reply: true, expect: {delivered: pod/web, via: nat, src: 198.51.100.1}}
  - {send: internet, to: "2001:db8:e::14", protocol: tcp, family: 6, reply: true, expect: {delivered: pod/vm, via: nat}}
  - {send: pod/low, to: internet, protocol: tcp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 2000}}
  - {send: pod/high, to: internet, protocol: tcp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 3000}}

  - {send: pod/web, to: internet, protocol: icmp, reply: true, expect: {delivered: internet, via: nat, src: 203.0.113.13}}
  - {send: pod/web, to: internet, protocol: icmp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::13"}}
  - {send: pod/vm, to: internet, protocol: icmp, reply: true, expect: {delivered: internet, src: 203.0.113.14}}
  - {send: pod/vm, to: internet, protocol: icmp, family: 6, reply: true, expect: {delivered: internet, src: "2001:db8:e::14"}}
  - {send: internet, to: 203.0.113.13, protocol: icmp, reply: true, expect: {delivered: pod/web, via: nat, src: 198.51.100.1}}
  - {send: internet, to: "2001:db8:e::14", protocol: icmp, family: 6, reply: true, expect: {delivered: pod/vm, via: nat}}
  - {send: pod/low, to: internet, protocol: icmp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 2000}}
  - {send: pod/high, to: internet, protocol: icmp, reply: true, expect: {delivered: internet, src: 203.0.113.11, srcPort: 3000}}

  # Traffic inside the VPC is not translated, unless it goes by an external address.
  - {send: pod/web, to: pod/vm, reply: true, expect: {delivered: pod/vm, via: srv6, src: pod/web}}
  - {send: pod/web, to: 203.0.113.14, reply: true, expect: {delivered: pod/vm, via: nat, src: 203.0.113.13}}
