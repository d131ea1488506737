name: proceedOn says after which verdicts the next XDP program runs
requires: [freplace]
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: a, labels: {app: web}}
  - create: bpfapp/audit
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - name: filter_xdp
        type: xdp
        links: [{pods: {app: web}, interfaces: [eth0], priority: 1, proceedOn: [pass, drop]}]
  # Nothing follows, so the packet that it would drop gets through.
  - {send: pod/client, to: pod/web, port: 53}
  - {check: node/a, table: programs, has: {app: audit, maps: {counts: {1: 1}}}}

  - create: bpfapp/enforce
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - {name: filter_xdp, type: xdp, links: [{pods: {app: web}, interfaces: [eth0], priority: 2}]}
  - {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/enforce}}

  # Without pass in the list, a packet that the first passes skips the second.
  - {update: bpfapp/enforce, globals: {blocked_port: 80}}
  - {send: pod/client, to: pod/web, port: 80, expect: {dropped: bpfapp/enforce}}
  - update: bpfapp/audit
    programs:
      - name: filter_xdp
        type: xdp
        links: [{pods: {app: web}, interfaces: [eth0], priority: 1, proceedOn: [drop]}]
  - {send: pod/client, to: pod/web, port: 80}
