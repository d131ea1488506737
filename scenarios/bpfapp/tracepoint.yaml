name: a tracepoint program is attached, detached and attached again
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - create: bpfapp/frees
    bytecode: builtin:callcounter
    programs: &linked [{name: count_tracepoint, type: tracepoint, links: [{tracepoint: skb/kfree_skb}]}]
  - {update: bpfapp/frees, programs: [{name: count_tracepoint, type: tracepoint}]}
  - {update: bpfapp/frees, programs: *linked}
  - {check: bpfapp/frees, status: {condition: Success, loads: 1, links: 1}}
