name: stock plugins get their modules, and iptables
cluster:
  nodes: [a]
  cni: {config: shaped.conflist}
steps:
  - {create: pod/web, node: a}
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: node/a}}
  - {exec: node/a, command: [tc, qdisc, show], stdout: tbf}
---
name: a script gets its interpreter, its tools, its data and the environment
cluster: {nodes: [a], datapath: false}
steps:
  - {exec: node/a, command: [./greet], stdout: HELLO world}
