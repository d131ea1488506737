# Three programs would each drop the packet, so its fate names the one that ran first.
name: XDP programs run by priority, then by name, whichever came first
requires: [freplace]
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: a, labels: {app: web}}
  - create: bpfapp/middle-b
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs: &middle
      - {name: filter_xdp, type: xdp, links: [{pods: {app: web}, interfaces: [eth0], priority: 500}]}
  - {create: bpfapp/z-first, bytecode: builtin:portfilter, globals: {blocked_port: 53}, programs: *middle}
  - {create: bpfapp/middle-a, bytecode: builtin:portfilter, globals: {blocked_port: 53}, programs: *middle}
  - {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/middle-a, at: pod/web}}

  - update: bpfapp/z-first
    programs:
      - {name: filter_xdp, type: xdp, links: [{pods: {app: web}, interfaces: [eth0], priority: 0}]}
  - {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/z-first}}
  - {send: pod/client, to: pod/web, port: 80}
  # Counter 0 is the packets that a program saw, and 1 those that it dropped.
  - check: node/a
    table: programs
    rows:
      - {app: middle-a, maps: {counts: {0: 2, 1: 1}}}
      - {app: middle-b, maps: {counts: {0: 1, 1: 0}}}
      - {app: z-first, maps: {counts: {0: 2, 1: 1}}}

  # With no priority, a program runs last.
  - update: bpfapp/z-first
    programs:
      - {name: filter_xdp, type: xdp, links: [{pods: {app: web}, interfaces: [eth0]}]}
  - delete: bpfapp/middle-a
  - {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/middle-b}}
  - delete: bpfapp/middle-b
  - {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/z-first}}
  - {check: bpfapp/z-first, status: {condition: Success, loads: 1, links: 1}}
