name: each network type filters on a node's uplink, in a pod and in a VM
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: vpc/blue, subnets: [10.1.0.0/24, "fd01::/64"]}
  - {create: pod/client, node: a, vpc: blue}
  - {create: pod/web, node: b, vpc: blue, labels: {app: web}}
  - {create: pod/vm, node: b, vpc: blue, interface: tap, labels: {app: web}}
  - {create: pod/plain, node: b, labels: {app: web}}
  - {create: pod/peer, node: a}

  - create: bpfapp/xdp
    bytecode: builtin:portfilter
    globals: {blocked_port: 1001}
    programs:
      - {name: filter_xdp, type: xdp, links: [{interfaces: [uplink]}, {pods: {app: web}, interfaces: [eth0]}]}
  - create: bpfapp/tc
    bytecode: builtin:portfilter
    globals: {blocked_port: 1002}
    programs:
      - name: filter_tc
        type: tc
        links:
          - {interfaces: [uplink], direction: ingress}
          - {pods: {app: web}, interfaces: [eth0, lo], direction: egress}
  - create: bpfapp/tcx
    bytecode: builtin:portfilter
    globals: {blocked_port: 1003}
    programs:
      - name: filter_tcx
        type: tcx
        links:
          - {interfaces: [uplink], direction: ingress}
          - {pods: {app: web}, interfaces: [eth0], direction: egress}

  # Inside SRv6 or ESP, the uplink's program sees no UDP.
  - {send: pod/client, to: pod/web, port: 1001, expect: {dropped: bpfapp/xdp, at: pod/web}}
  - {send: pod/client, to: pod/vm, port: 1001, family: 6, expect: {dropped: bpfapp/xdp, at: pod/vm}}
  - {send: pod/peer, to: pod/plain, port: 1001, expect: {dropped: bpfapp/xdp, at: pod/plain}}
  - {send: pod/web, to: pod/client, port: 1002, expect: {dropped: bpfapp/tc, at: pod/web}}
  - {send: pod/vm, to: pod/client, port: 1003, expect: {dropped: bpfapp/tcx, at: pod/vm}}
  - {send: pod/client, to: pod/web, port: 1001, protocol: tcp, reply: true}

  - {send: internet, to: node/b, port: 1001, expect: {dropped: bpfapp/xdp, at: node/b}}
  - {send: internet, to: node/b, port: 1002, expect: {dropped: bpfapp/tc, at: node/b}}
  - {send: internet, to: node/b, port: 1003, family: 6, expect: {dropped: bpfapp/tcx, at: node/b}}
  - {send: internet, to: node/b, port: 1004, expect: {dropped: kernel/NO_SOCKET, at: node/b}}
