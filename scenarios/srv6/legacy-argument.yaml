name: ADD renumbers an instance whose argument is out of range
reproduces: {usid-legacy-argument: check}
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  - {create: vrfinstance/a.red, argument: 65537}
  - {create: vrfinstance/a.blue, argument: 42}
  - {create: pod/red1, node: a, vpc: red}
  - {check: pod/red1, status: {phase: Running, argument: 1}}
  - {create: pod/blue1, node: a, vpc: blue}
  - {check: pod/blue1, status: {phase: Running, sid: "2001:db8:ff01:1:e02a::"}}
