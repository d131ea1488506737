name: a drop has the reason that the object records
version: 2
cluster:
  nodes: [a]
  datapath: false
  bpf:
    object: testdata/reasons.o
    attach: [{program: filter}]
    reasons: {counter: slots, enum: reason, ignore: [SEEN]}
    meant: [bpf/filter/BLOCKED]
steps:
  - {create: pod/web, node: a}
  - {send: internet, to: pod/web, port: 1, expect: {dropped: bpf/filter/BLOCKED, at: node/a}}
  - {send: internet, to: pod/web, port: 2, expect: {dropped: bpf/filter/EXPIRED, at: node/a}}
  - {bpf: node/a, map: slots, has: {key: BLOCKED, value: 1}}
