name: a bad pool is refused with its reason, and tried again when its obstacle goes
allow: [nothing-judged, pod-never-ran]
cluster: {nodes: [a]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/33], maskSize: 24}}
  - {create: pod/web, node: a, pool: blue}
  - {check: pool/blue, status: {ready: false, reason: InvalidCIDR}}
  - {check: pod/web, status: {phase: Pending, reason: UnknownPool}}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/25]}}
  - {check: pool/blue, status: {ready: false, reason: InvalidCIDR}}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/16, 10.100.1.0/24]}}
  - {check: pool/blue, status: {ready: false, reason: Overlap}}

  - {create: pool/green, ipv4: {cidrs: [10.100.0.0/20], maskSize: 24}}
  - {update: pool/blue, ipv4: {cidrs: [10.100.0.0/16]}}
  - {check: pool/blue, status: {ready: false, reason: Overlap}}
  - {update: pool/green, ipv4: {cidrs: [10.101.0.0/20]}}
  - {check: pool/blue, status: {ready: true}}
  - {check: pod/web, status: {ip: 10.100.0.1}}

  # These two stay pending to the end, and are excused.
  - create: pool/empty
  - {check: pool/empty, status: {ready: false, reason: InvalidCIDR}}
  - {create: pod/refused, node: a, pool: empty}
  - {create: pod/lost, node: a, pool: nowhere}
  - {check: pod/lost, status: {phase: Pending, reason: UnknownPool}}
