name: the longest prefix wins, and a custom route wins a tie
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/prod, subnets: [172.30.0.0/22, "fd30::/64"]}
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - {create: pod/near, node: a, vpc: prod, ip: 172.30.1.1}
  - {create: pod/far, node: b, vpc: prod, ip: 172.30.2.1}
  - {send: pod/web, to: internet, expect: {dropped: no_route, at: node/a}}

  - update: vpc/prod
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: "::/0", target: drop}]
  - {send: pod/web, to: internet}
  - {send: pod/web, to: internet, family: 6, expect: {dropped: router_drop, at: node/a}}
  - {send: pod/web, to: pod/far, family: 6}
  - check: node/a
    table: router
    has:
      - {port: web, priority: 31, to: 172.30.0.0/22, action: subnet, hits: 0}
      - {port: web, priority: 75, to: 0.0.0.0/0, action: gateway, gateway: main, hits: 1}
      - {port: web, priority: 139, to: "fd30::/64", action: subnet, hits: 1}
      - {port: web, priority: 267, to: "::/0", action: drop, hits: 1}

  - update: vpc/prod
    routes: [{to: 0.0.0.0/0, target: gateway/main}, {to: 0.0.0.0/0, target: drop, custom: true}]
  - {send: pod/web, to: internet, expect: {dropped: router_drop}}
  - update: vpc/prod
    routes: [{to: 198.51.100.0/24, target: gateway/main}, {to: 0.0.0.0/0, target: drop, custom: true}]
  - {send: pod/web, to: internet}

  # A route to an address hands the packet over as it is. These pods do not forward.
  - update: vpc/prod
    routes:
      - {to: 192.168.1.0/24, target: 172.30.1.1}
      - {to: 192.168.2.0/24, target: 172.30.2.1}
      - {to: 192.168.3.0/24, target: 172.30.3.1}
      - {to: 172.30.2.1/32, target: drop}
  - {send: pod/web, to: 192.168.1.5, expect: {dropped: kernel/IP_INADDRERRORS, at: pod/near}}
  - {send: pod/web, to: 192.168.2.5, expect: {dropped: kernel/IP_INADDRERRORS, at: pod/far}}
  - {send: pod/web, to: 192.168.3.5, expect: {dropped: no_route, at: node/a}}
  - {send: pod/web, to: pod/far, expect: {dropped: router_drop}}
