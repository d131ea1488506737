# netchurn explore --crashes runs this with a crash before each write in turn.
name: an application's whole life
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pod/web, node: a, labels: {app: web}}
  - create: bpfapp/firewall
    bytecode: builtin:portfilter
    programs:
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
      - {name: filter_tcx, type: tcx}
  - update: bpfapp/firewall
    programs:
      - {name: filter_tcx, type: tcx, links: [{interfaces: [uplink], direction: egress}]}
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: egress}]}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 1, links: 2}}
  - {update: bpfapp/firewall, globals: {blocked_port: 53}}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 2, links: 2}}
  - delete: pod/web
  - delete: bpfapp/firewall
  - {check: bpfapp/firewall, exists: false}
