# From bpfman/bpfman#1402: two programs are attached in a pod, the pod goes, and
# one program is removed.
name: "bpfman/bpfman#1402: two programs in a pod that has gone can both be unloaded"
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pod/web, node: a, labels: {app: web}}
  - create: bpfapp/one
    bytecode: builtin:portfilter
    programs: &programs
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
  - {create: bpfapp/two, bytecode: builtin:portfilter, programs: *programs}
  - {check: node/a, table: attachments, rows: 2}

  # The agent still believes in the pod when it takes one program off the pod's hook.
  - {hold: agent/a, kinds: [pod]}
  - delete: pod/web
  - delete: bpfapp/one
  - {check: bpfapp/one, exists: false}
  - delete: bpfapp/two
  - {check: bpfapp/two, exists: false}
  - {check: node/a, table: programs, rows: 0}
