# The source of the ELF is bpf/apps/fixture/fixture.c.
name: a user's own ELF is loaded, and named for its drops
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: a, labels: {app: web}}
  - create: bpfapp/mine
    bytecode: testdata/fixture.o
    globals: {cookie: c0ffee00}
    programs:
      - {name: by_function, type: tcx, links: &web [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
  - {send: pod/client, to: pod/web, expect: {dropped: bpfapp/mine}}
  - {update: bpfapp/mine, programs: [{name: by_tail_call, type: tc, links: *web}]}
  - {send: pod/client, to: pod/web, expect: {dropped: bpfapp/mine}}
  - {update: bpfapp/mine, globals: {verdict: -1}}
  - {send: pod/client, to: pod/web}
  - {check: bpfapp/mine, status: {condition: Success, loads: 3, links: 1}}
