name: a failing link blocks no other, is retried, and is not hidden by a pending node
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web1, node: b, labels: {app: web}}
  - {create: pod/web2, node: b, labels: {app: web}}
  - stop: agent/a
  - {fail: agent/b, write: table/attachments, error: full}
  - create: bpfapp/firewall
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
  - {check: bpfapp/firewall, status: {condition: Error, links: 1}}
  - {send: pod/web1, to: pod/web2, port: 53, expect: {dropped: bpfapp/firewall}}
  - advance: 1s
  - {check: bpfapp/firewall, status: {condition: Pending, reason: waiting for node/a, links: 2}}
  - start: agent/a
  - {check: bpfapp/firewall, status: {condition: Success, loads: 2, links: 2}}

  # What the agents said of the last generation does not count for this one.
  - {hold: agent/b, kinds: [bpfapp]}
  - update: bpfapp/firewall
    programs:
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0, eth9], direction: ingress}]}
  - {check: bpfapp/firewall, status: {condition: Pending, generation: 2}}
  - release: agent/b
  - check: bpfapp/firewall
    status:
      condition: Error
      links: 2
      reason: 'node/b: attach firewall/filter_tc web1.1 eth9 ingress: no interface "eth9": want eth0 or lo'
