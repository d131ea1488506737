name: an application is replaced under its name while the agent is down
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - create: bpfapp/firewall
    bytecode: builtin:portfilter
    programs: &programs [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]
  - {create: bpfapp/gone, bytecode: builtin:portfilter, programs: *programs}
  - stop: agent/a
  - delete: bpfapp/firewall
  - delete: bpfapp/gone
  # Someone loses patience.
  - {update: bpfapp/firewall, finalizers: []}
  - {update: bpfapp/gone, finalizers: []}
  - {create: bpfapp/firewall, bytecode: builtin:portfilter, programs: *programs}
  - start: agent/a
  - {check: bpfapp/firewall, status: {condition: Success, loads: 1, links: 1}}
  - {check: node/a, table: programs, rows: [{app: firewall}]}

  - {tamper: node/a, table: attachments, clear: true}
  - advance: 5m
  - {check: node/a, table: attachments, rows: [{app: firewall, interface: uplink}]}
