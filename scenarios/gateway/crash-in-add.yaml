name: a port is whole after its ADD dies at any write
cluster: {nodes: [a]}
steps:
  - create: vpc/prod
    subnets: [172.30.0.0/22]
    routes: [{to: 0.0.0.0/0, target: gateway/main}]
  - {create: gateway/main, vpc: prod, addresses: [203.0.113.0/24]}
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13}
  - start: cni/web
  - advance: 30s
  - {send: pod/web, to: internet, reply: true, expect: {delivered: internet, src: 203.0.113.13}}
  - {cni: pod/web, command: CHECK, expect: ok}
