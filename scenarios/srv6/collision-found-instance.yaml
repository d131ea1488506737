name: an ADD that finds an instance checks it too
reproduces: {usid-collision-unchecked: unique-argument}
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: vpc/blue, subnets: [10.1.0.0/24]}

  # The first ADD writes a colliding instance, and dies before it can check.
  - {pause: cni/red1, write: api/vrfinstance}
  - {crash: cni/red1, read: api/vrfinstance, nth: 2}
  - {create: pod/red1, node: a, vpc: red}
  - {create: pod/blue1, node: a, vpc: blue}
  - resume: cni/red1
  - {create: pod/red2, node: a, vpc: red}
  - {check: pod/red2, status: {phase: Running, argument: 2}}
