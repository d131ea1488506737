name: deletion waits for a node that has to clean up, but not for one that is gone
allow: [nothing-judged]
cluster: {nodes: [a, b, c]}
steps:
  - create: bpfapp/firewall
    bytecode: builtin:portfilter
    programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]
  - {delete: node/c, keepMachine: true}
  - {check: node/c, table: programs, rows: 0}
  - {check: bpfappstate/c.firewall, exists: false}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 3, links: 2}}

  - stop: agent/b
  - delete: bpfapp/firewall
  - {check: bpfappstate/a.firewall, status: {load: Unloaded}}
  - {check: bpfapp/firewall, status: {condition: Deleting, reason: waiting for node/b, links: 1}}
  - delete: node/b
  - {check: bpfapp/firewall, exists: false}
  - {check: bpfappstate/a.firewall, exists: false}
