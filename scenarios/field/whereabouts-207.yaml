# From k8snetworkplumbingwg/whereabouts#207: a sweep lists pods, a pod starts,
# the sweep lists allocations, and takes the new pod's for a leak.
name: "k8snetworkplumbingwg/whereabouts#207: a pod that starts during a sweep keeps its address"
cluster: {nodes: [a]}
steps:
  - {create: pod/p1, node: a}
  - {create: pod/p2, node: a}
  # The sweep has read one pod, and has yet to compare with the tables.
  - {pause: agent/a, read: api/pod, nth: 2}
  - advance: 5m
  - {create: pod/new, node: a}
  - {check: pod/new, status: {phase: Running, ip: 10.0.0.3}}
  - resume: agent/a
  - {check: node/a, table: local_pods, has: [{ip: 10.0.0.3}]}
  - {create: pod/next, node: a}
  - {check: pod/next, status: {ip: 10.0.0.4}}
  - {send: pod/next, to: pod/new, reply: true}
