name: links follow pods, their interfaces and node labels
cluster: {nodes: [a, b]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: b, labels: {app: web}}
  - create: bpfapp/firewall
    nodeSelector: {role: edge}
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - {name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 0}}
  - {update: node/b, labels: {role: edge}}
  - {check: bpfappstate/a.firewall, status: {load: NotSelected}}
  - {check: bpfappstate/b.firewall, status: {load: Loaded, links: [{sandbox: web.1, status: Attached}]}}
  - &dropped {send: pod/client, to: pod/web, port: 53, expect: {dropped: bpfapp/firewall}}

  - {update: pod/web, labels: {app: db}}
  - &delivered {send: pod/client, to: pod/web, port: 53}
  - {update: pod/web, labels: {app: web}}
  - *dropped

  # The interface is made again in one sandbox, and the agent hears of it as one event.
  - {hold: agent/b, kinds: [pod]}
  - {cni: pod/web, command: DEL}
  - {cni: pod/web, command: ADD}
  - {release: agent/b, as: coalesced}
  - *dropped

  - delete: pod/web
  - {check: bpfapp/firewall, status: {condition: Success, links: 0}}
  - {create: pod/web, node: b, labels: {app: web}}
  - *dropped
  - {check: bpfapp/firewall, status: {loads: 1, links: 1}}

  - reboot: node/b
  - *dropped
  - {check: bpfapp/firewall, status: {condition: Success, loads: 2, links: 1}}

  - {update: node/b, labels: {role: core}}
  - *delivered
  - {check: node/b, table: programs, rows: 0}
  - {check: bpfapp/firewall, status: {condition: Success, loads: 2, links: 0}}
