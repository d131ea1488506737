name: what becomes of the IPv6 packets that a pod sends
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - {create: pod/vm, node: a, vpc: red, interface: tap}
  - {send: pod/web, to: pod/vm, family: 6, reply: true, expect: {delivered: pod/vm, via: local}}
  - {send: pod/web, to: pod/db, family: 6, reply: true, expect: {delivered: pod/db, via: srv6, src: "fd01::2", ttl: 63}}
  - {send: pod/db, to: pod/vm, family: 6, protocol: tcp, reply: true, expect: {delivered: pod/vm, via: srv6}}
  - {send: pod/vm, to: pod/db, family: 6, protocol: icmp, expect: {delivered: pod/db, via: srv6}}
  - {send: pod/web, to: "fd01::77", family: 6, expect: {dropped: no_route, at: node/a}}

  # With the underlay's MTU, the pod leaves no room for the outer header.
  - {tamper: node/a, table: links, put: {name: web.1, ip: 10.1.0.2, ipv6: "fd01::2", mtu: 1500}}
  - {send: pod/web, to: pod/db, family: 6, size: 1440, expect: {dropped: too_big, at: node/a, icmp: {type: 2, code: 0}}}

  # The node is made to believe that the pod has other addresses.
  - tamper: node/a
    table: vrf_links
    put: {name: web.1, ip: 10.1.0.99, ipv6: "fd01::99", table: 1001, tag: 1, source: "2001:db8:ff01:1::"}
  - {send: pod/web, to: pod/db, family: 6, expect: {dropped: spoofed_source, at: node/a}}
