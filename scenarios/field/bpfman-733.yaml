# From bpfman/bpfman#733: an application's bytecode cannot be loaded, and it is
# deleted.
name: "bpfman/bpfman#733: an application whose bytecode cannot be loaded can be deleted"
allow: [app-never-loaded, nothing-judged]
cluster: {nodes: [a, b]}
steps:
  - create: bpfapp/broken
    bytecode: missing.o
    programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]
  - check: bpfapp/broken
    status: {condition: Error, loads: 0, reason: "node/a: load missing.o: no such file or directory"}
  - delete: bpfapp/broken
  - {check: bpfapp/broken, exists: false}
  - {check: bpfappstate/a.broken, exists: false}
