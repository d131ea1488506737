name: the receiver is whoever gets a translated packet
cluster: {nodes: [a], datapath: false}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: a}
  - {create: pod/cache, node: a}
  - {send: internet, to: node/a, port: 53, expect: {dropped: kernel/NO_SOCKET, at: node/a}}

  # To a port of a pod. The counter shows that the packet was sent once.
  - {exec: node/a, command: [iptables, -t, nat, -A, PREROUTING, -p, udp, --dport, "54", -j, DNAT, --to, "${pod/web}:5353"]}
  - {exec: node/a, command: [iptables, -A, FORWARD, -p, udp, --dport, "5353"]}
  - {send: internet, to: node/a, port: 54, flow: dns, reply: true, expect: {delivered: pod/web, port: 5353}}
  - {exec: node/a, command: [iptables, -vS, FORWARD], stdout: ["--dport 5353 -c 1 "]}
  - {send: pod/web, flow: dns, expect: {delivered: internet, src: node/a, srcPort: 54}}

  # To the node itself.
  - {exec: node/a, command: [iptables, -t, nat, -A, PREROUTING, -p, tcp, --dport, "80", -j, REDIRECT, --to-ports, "3128"]}
  - {send: internet, to: pod/web, protocol: tcp, port: 80, reply: true, expect: {delivered: node/a, port: 3128}}

  # To the wrong pod.
  - {exec: node/a, command: [iptables, -t, nat, -A, PREROUTING, -d, "${pod/db}", -p, tcp, --dport, "5432", -j, DNAT, --to, "${pod/cache}"]}
  - {send: pod/web, to: pod/db, protocol: tcp, port: 5432, reply: true, expect: {delivered: pod/cache, port: 5432}}

  # Inside the receiver, as to a sidecar, and inside the sender.
  - {exec: pod/db, command: [iptables, -t, nat, -A, PREROUTING, -p, tcp, --dport, "443", -j, REDIRECT, --to-ports, "15006"]}
  - {send: pod/web, to: pod/db, protocol: tcp, port: 443, reply: true, expect: {delivered: pod/db, port: 15006}}
  - {exec: pod/web, command: [iptables, -t, nat, -A, OUTPUT, -p, udp, --dport, "55", -j, REDIRECT, --to-ports, "15053"]}
  - {send: pod/web, to: internet, port: 55, reply: true, expect: {delivered: pod/web, port: 15053}}
---
name: the portmap plugin brings a node's port to a pod
cluster:
  nodes: [a]
  cni: {config: portmap.conflist}
steps:
  - {create: pod/web, node: a}
  - {send: internet, to: node/a, protocol: tcp, port: 8080, reply: true, expect: {delivered: pod/web, port: 80}}
  - delete: pod/web
  - {send: internet, to: node/a, protocol: tcp, port: 8080, expect: {dropped: kernel/NO_SOCKET, at: node/a}}
