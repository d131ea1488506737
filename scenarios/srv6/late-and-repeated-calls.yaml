name: late and repeated CNI calls spare the newer sandbox
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red, ip: 10.1.0.2}
  - {create: pod/db, node: b, vpc: red}
  - delete: pod/web
  - {create: pod/web, node: a, vpc: red, ip: 10.1.0.2}
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - {cni: pod/web, command: ADD, sandbox: previous, expect: error}
  - {send: pod/db, to: pod/web}

  # Registering again keeps the counters.
  - {cni: pod/web, command: ADD, expect: ok}
  - {check: node/a, table: vrf_table, rows: [{argument: 1, packets: 1}]}
