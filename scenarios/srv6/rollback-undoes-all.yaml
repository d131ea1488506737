name: a failed ADD of a VPC's first pod leaves nothing
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {fail: cni/web, write: api/advertisement, error: lost-reply}
  - {create: pod/web, node: a, vpc: red}
  - {check: node/a, table: links, rows: []}
  - {check: node/a, table: vrf_table, rows: []}
  - {check: node/b, table: remote_sids, rows: []}
  - {check: vrfinstance/a.red, exists: false}
  - advance: 1s
  - {check: pod/web, status: {phase: Running, argument: 1}}

  # A repeated ADD that fails has made nothing, and so takes nothing away.
  - {create: pod/peer, node: b, vpc: red}
  - {fail: cni/web, write: table/vrf_table, error: full}
  - {cni: pod/web, command: ADD, expect: error}
  - {send: pod/peer, to: pod/web, reply: true}
