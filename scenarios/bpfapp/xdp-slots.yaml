name: an eleventh XDP program waits for a slot
requires: [freplace]
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - repeat: 11
    steps:
      - create: bpfapp/f${i}
        bytecode: builtin:portfilter
        programs: [{name: filter_xdp, type: xdp, links: [{interfaces: [uplink]}]}]
  - check: bpfapp/f11
    status:
      condition: Error
      links: 0
      reason: "node/a: attach f11/filter_xdp uplink: all 10 slots of the XDP dispatcher are taken"
  - delete: bpfapp/f3
  - {check: bpfapp/f11, status: {condition: Success, loads: 1, links: 1}}
