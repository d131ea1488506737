name: CHECK misses no row, and the sweep puts each back
seed: 2   # the port is swept while its link is still missing
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: locator_table, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: function_table, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: vrf_table, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: vrf_links, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: routes, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: neighbors, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/a, table: links, clear: true}
  - {cni: pod/web, command: CHECK, expect: error}
  - advance: 5m
  - {cni: pod/web, command: CHECK, expect: ok}

  - {tamper: node/b, table: remote_sids, clear: true}
  - {send: pod/db, to: pod/web, expect: {dropped: no_route, at: node/b}}
  - advance: 5m
  - {send: pod/db, to: pod/web, reply: true}
