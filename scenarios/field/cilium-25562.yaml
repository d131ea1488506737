# https://github.com/cilium/cilium/issues/25562
name: "cilium/cilium#25562: a pod's late delete does not take its address from the new owner"
cluster: {nodes: [a], ipsec: true}
steps:
  - create: node/b   # after a, so that its block is 10.0.1.0/24
  - {create: pod/web, node: a}
  - {create: pod/old, node: b, ip: 10.0.1.7}
  - {hold: agent/a, kinds: [pod]}
  - delete: pod/old
  - {create: pod/new, node: b, ip: 10.0.1.7}
  - {release: agent/a, as: relist}
  - {check: node/a, table: endpoints, has: {ip: 10.0.1.7, node: 198.18.0.2}}
  - {send: pod/web, to: pod/new, reply: true, expect: {delivered: pod/new, via: esp}}
