name: an agent dies between attaching a link and recording it
reproduces: {bpfapp-duplicate-after-crash: loaded-once}
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: bpfapp/firewall, bytecode: builtin:portfilter, programs: [{name: filter_tc, type: tc}]}
  - {crash: agent/a, write: api/bpfappstate}
  - update: bpfapp/firewall
    programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]
  - check: agent/a
  - start: agent/a
  - {check: agent/a, table: attachments, tableWrites: 0}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 1, links: 1}}
