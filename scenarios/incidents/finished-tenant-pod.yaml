name: a pod that waits for an address in a VPC gets it when its holder finishes
version: 2
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/job, node: a, vpc: red, ip: 10.1.0.2}
  - {create: pod/next, node: a, vpc: red, ip: 10.1.0.2}
  - {check: pod/next, status: {phase: Pending, reason: AddressInUse}}
  - finish: pod/job
  - advance: 30s
  - {check: pod/next, status: {phase: Running, ip: 10.1.0.2}}
