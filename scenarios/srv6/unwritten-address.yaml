name: an address that was chosen and never written goes to the pod that asks for it
cluster: {nodes: [a]}
steps:
  - {create: vpc/blue, subnets: [10.1.0.0/24]}
  # The operator chooses 10.1.0.2, and cannot tell whether its write happened.
  - {fail: operator, write: api/pod}
  - {create: pod/second, node: a, vpc: blue}
  # Pods are served in name order, so this one is refused before the other lets go.
  - {create: pod/first, node: a, vpc: blue, ip: 10.1.0.2}
  - {check: pod/first, status: {phase: Running, ip: 10.1.0.2}}
  - {check: pod/second, status: {phase: Running, ip: 10.1.0.3}}
