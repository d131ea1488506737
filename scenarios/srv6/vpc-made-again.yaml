name: pods outlive their VPC, and join the next of its name
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - delete: vpc/red
  - {create: pod/new, node: a, vpc: red}
  - {check: pod/new, status: {phase: Pending, reason: UnknownVPC}}
  - hold: agent/b
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {check: pod/new, status: {phase: Running, ip: 10.1.0.4}}
  - {send: pod/db, to: pod/web, expect: {dropped: wrong_tenant, at: node/a}}
  - release: agent/b
  - {send: pod/db, to: pod/web, reply: true}
  - {send: pod/db, to: pod/new, reply: true}
