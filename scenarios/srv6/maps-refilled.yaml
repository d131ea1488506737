name: an agent refills its maps as it starts, and does not wait for a sweep
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}

  # This is what an upgrade leaves when it rebuilds pinned maps whose layout changed.
  - stop: agent/a
  - {tamper: node/a, table: locator_table, clear: true}
  - {tamper: node/a, table: function_table, clear: true}
  - {tamper: node/a, table: vrf_table, clear: true}
  - {tamper: node/a, table: vrf_links, clear: true}
  - {tamper: node/a, table: remote_sids, clear: true}
  - start: agent/a
  - {cni: pod/web, command: CHECK, expect: ok}
  - {send: pod/web, to: pod/db, reply: true}
  - {send: pod/db, to: pod/web, family: 6, reply: true}
