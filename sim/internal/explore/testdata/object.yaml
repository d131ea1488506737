cluster:
  nodes: [a, b]
  datapath: false
  bpf:
    object: ../../../../scenarios/own/testdata/balancer.o
    attach: [{program: block}, {program: limit, to: pods}]
    variables: {longest_frame: 2000}
steps:
  - {bpf: node/a, map: blocked, put: {key: 192.0.2.0/24, value: 0}}
