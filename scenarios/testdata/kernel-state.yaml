name: the tables show what a command did
cluster:
  nodes: [a]
  datapath: false
steps:
  - {create: pod/web, node: a}
  - {check: node/a, table: links, rows: [{name: web.1, type: veth, ip: 10.0.1.1, mtu: 1400}]}

  # What a command adds shows, and tamper can take it away.
  - {exec: node/a, command: [ip, link, add, br0, up, type, bridge]}
  - {exec: node/a, command: [ip, route, add, 192.0.2.0/24, dev, br0, metric, "7"]}
  - {exec: node/a, command: [ip, route, add, blackhole, "2001:db8:7::/64", table, "7"]}
  - {exec: node/a, command: [ip, neigh, add, 192.0.2.1, lladdr, "02:00:00:00:00:07", dev, br0]}
  - {check: node/a, table: links, rows: [{name: br0, type: bridge}, {name: web.1}]}
  - check: node/a
    table: routes
    rows:
      - {to: 10.0.1.1/32, link: web.1}
      - {to: 192.0.2.0/24, link: br0}
      - {to: "fd00:0:0:1::1/128", link: web.1}
      - {to: "2001:db8:7::/64", table: 7}
  - {check: node/a, table: neighbors, rows: [{link: br0, ip: 192.0.2.1, mac: "02:00:00:00:00:07"}]}
  - {tamper: node/a, table: routes, delete: [{to: 192.0.2.0/24}, {table: 7}]}
  - {tamper: node/a, table: neighbors, clear: true}
  - {exec: node/a, command: [ip, route, show, table, all], lacks: [192.0.2.0, "2001:db8:7::"]}
  - {exec: node/a, command: [ip, neigh], lacks: 192.0.2.1}
  - {tamper: node/a, table: links, delete: {name: br0}}
  - {exec: node/a, command: [ip, link], lacks: br0}

  # What a command removes is gone, until the plugin puts it back.
  - {exec: node/a, command: [ip, route, del, 10.0.1.1/32]}
  - {check: node/a, table: routes, lacks: {to: 10.0.1.1/32}}
  - {exec: pod/web, command: [ip, link, set, eth0, mtu, "1300"]}
  - {cni: pod/web, command: ADD, expect: ok}
  - {send: internet, to: pod/web, reply: true}

  # The MTU that a command set has stayed.
  - {check: node/a, table: links, rows: [{name: web.1, mtu: 1300}]}
  - {send: pod/web, to: internet, size: 1300, expect: {dropped: kernel/PKT_TOO_BIG}}
  # The node's end still has 1400, so full packets for the pod would be lost.
  - {exec: pod/web, command: [ip, link, set, eth0, mtu, "1400"]}
