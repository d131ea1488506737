name: a pod gets the address and interface that it asks for, or waits
allow: [pod-never-ran]
cluster: {nodes: [a]}
steps:
  - {create: pod/vm, node: a, ip: 10.0.0.7, ipv6: "fd00::7", interface: tap}
  - {create: pod/web, node: a}
  - {check: pod/vm, status: {ip: 10.0.0.7, ipv6: "fd00::7"}}
  - {check: node/a, table: links, has: [{type: tap, ip: 10.0.0.7}]}
  - {send: pod/web, to: pod/vm, reply: true}

  - {create: pod/twin, node: a, ip: 10.0.0.7}
  - {check: pod/twin, status: {phase: Pending, reason: AddressUnavailable}}
  - delete: pod/vm
  - {check: pod/twin, status: {phase: Running, ip: 10.0.0.7}}

  - {create: pod/outside, node: a, ip: 10.0.9.1}
  - {check: pod/outside, status: {phase: Pending, reason: AddressUnavailable}}
  - {create: pod/both, node: a, pool: default, vpc: red}
  - {check: pod/both, status: {phase: Pending, reason: PoolAndVPC}}
