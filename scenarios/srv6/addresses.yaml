name: the operator gives out addresses, and says why when it cannot
allow: [pod-never-ran]
cluster: {nodes: [a, b]}
steps:
  - {create: pod/early, node: a, vpc: red}
  - {check: pod/early, status: {phase: Pending, reason: UnknownVPC}}
  - {create: pod/named, node: a, vpc: red, ip: 10.1.0.2}
  - {create: vpc/red, subnets: [10.1.0.1/30]}
  - {check: vpc/red, status: {reason: InvalidSubnets}}
  - {check: pod/early, status: {phase: Pending, reason: InvalidSubnets}}
  - {update: vpc/red, subnets: [10.1.0.0/30, "fd01::/64"]}
  - {check: pod/named, status: {ip: 10.1.0.2, ipv6: "fd01::2"}}
  - {check: pod/early, status: {phase: Pending, reason: SubnetExhausted}}
  - {create: pod/twin, node: b, vpc: red, ip: 10.1.0.2}
  - {check: pod/twin, status: {phase: Pending, reason: AddressInUse}}
  - {create: pod/stray, node: b, vpc: red, ip: 10.9.0.2}
  - {check: pod/stray, status: {phase: Pending, reason: AddressOutsideVPC}}
  - probe: cluster
  - delete: pod/named
  - {check: pod/twin, status: {phase: Running, ip: 10.1.0.2}}

  # An address is not given twice after a lost reply, and outlasts a restart and a reboot.
  - {fail: operator, write: api/pod, error: lost-reply}
  - {update: vpc/red, subnets: [10.1.0.0/30, 10.2.0.0/24, "fd01::/64"]}
  - {create: pod/next, node: b, vpc: red}
  - restart: operator
  - reboot: node/a
  - {check: pod/early, status: {phase: Running, ip: 10.2.0.2}}
  - {check: pod/next, status: {phase: Running, ip: 10.2.0.3}}
