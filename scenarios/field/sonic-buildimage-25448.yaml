# https://github.com/sonic-net/sonic-buildimage/issues/25448
name: "sonic-net/sonic-buildimage#25448: a SID is handled before the event for its VPC"
cluster: {nodes: [a, b]}
steps:
  - {hold: agent/a, kinds: [vpc]}
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/db, node: b, vpc: red}
  - {check: node/a, table: remote_sids, rows: [{sid: "2001:db8:ff01:2:e001::"}]}
  - {create: pod/web, node: a, vpc: red}
  - release: agent/a
  - {send: pod/web, to: pod/db, reply: true, expect: {delivered: pod/db, via: srv6}}
