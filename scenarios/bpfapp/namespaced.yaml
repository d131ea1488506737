name: a namespaced application reaches only its own pods
allow: [app-never-loaded]
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/ours, node: a, namespace: team-a, labels: {app: web}}
  - {create: pod/theirs, node: a, namespace: team-b, labels: {app: web}}
  - create: bpfapp/firewall
    namespace: team-a
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - name: filter_tc
        type: tc
        links:
          - {interfaces: [uplink], direction: ingress}
          - {pods: {}, interfaces: [eth0], direction: ingress}
  - {send: pod/client, to: pod/ours, port: 53, expect: {dropped: bpfapp/firewall}}
  - {send: pod/client, to: pod/theirs, port: 53}
  - check: bpfapp/firewall
    status:
      condition: Error
      links: 1
      reason: "node/a: program filter_tc, link 1: a namespaced application reaches only pods"

  - {create: bpfapp/spy, namespace: team-a, bytecode: builtin:callcounter, programs: [{name: count_tracepoint, type: tracepoint}]}
  - check: bpfapp/spy
    status:
      condition: Error
      loads: 0
      reason: "program count_tracepoint: a namespaced application cannot have type tracepoint"
