# https://github.com/datum-cloud/galactic/issues/394
name: "datum-cloud/galactic#394: a replacement takes its predecessor's address before any sweep"
cluster: {nodes: [a, b, c]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/old, node: a, vpc: red, ip: 10.1.0.2}
  - {create: pod/db, node: b, vpc: red}
  - delete: pod/old
  - {create: pod/new, node: a, vpc: red, ip: 10.1.0.2}
  - {check: pod/new, status: {phase: Running, ip: 10.1.0.2}}
  - {check: advertisement/old.1, exists: false}
  - {check: advertisement/new.1, exists: true}
  - {send: pod/db, to: 10.1.0.2, expect: {delivered: pod/new}}

  # Again, on another node, while the predecessor's node cannot withdraw it.
  - stop: agent/a
  - delete: pod/new
  - {create: pod/newer, node: c, vpc: red, ip: 10.1.0.2}
  - {check: node/b, table: remote_sids, rows: [{ip: 10.1.0.2, sid: "2001:db8:ff01:3:e001::"}]}
  - start: agent/a
  - {check: advertisement/new.1, exists: false}
  - {send: pod/db, to: 10.1.0.2, expect: {delivered: pod/newer}}
