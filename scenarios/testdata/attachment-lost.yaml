name: the agent restores a TC attachment that a command removes, and can delete one that is lost
cluster:
  nodes: [a]
steps:
  - {create: pod/client, node: a}
  - {create: pod/dns, node: a, labels: {app: dns}}
  - create: bpfapp/guard
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - {name: filter_tc, type: tc, links: [{pods: {app: dns}, interfaces: [eth0], direction: ingress}]}

  # The filter goes with its qdisc.
  - {exec: pod/dns, command: [tc, qdisc, del, dev, eth0, clsact]}
  - {check: node/a, table: attachments, rows: []}
  - {send: pod/client, to: pod/dns, port: 53, expect: {delivered: pod/dns}}
  - advance: 5m
  - {send: pod/client, to: pod/dns, port: 53, expect: {dropped: bpfapp/guard}}

  # The filter goes alone.
  - {exec: pod/dns, command: [tc, filter, del, dev, eth0, ingress]}
  - {check: node/a, table: attachments, rows: []}
  - advance: 5m
  - {send: pod/client, to: pod/dns, port: 53, expect: {dropped: bpfapp/guard}}

  # The application is deleted before any sweep.
  - {exec: pod/dns, command: [tc, qdisc, del, dev, eth0, clsact]}
  - delete: bpfapp/guard
  - {check: bpfapp/guard, exists: false}
  - {check: node/a, table: programs, rows: []}
