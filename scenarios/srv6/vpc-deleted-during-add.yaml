name: CHECK may fail for a pod whose VPC went during its ADD
version: 2
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: vpc/blue, subnets: ["fd01::/64"]}
  - {pause: cni/web, write: api/advertisement}
  - {create: pod/web, node: a, vpc: blue}
  - delete: vpc/blue
  - resume: cni/web
  - {check: pod/web, status: {phase: Running}}
  - {cni: pod/web, command: CHECK, expect: error}
  - {cni: pod/web, command: CHECK, expect: any}
