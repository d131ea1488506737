name: a limit is seen before its pod, and its entry outlives the pod
version: 2
fails: no-leaks
cluster: {nodes: [a], datapath: false, agents: [../agent.yaml]}
steps:
  - {create: pod/db, node: a}
  - {hold: limiter/a, kinds: [pod]}
  - {create: pod/web, node: a}
  - {create: ratelimit/slow, spec: {pod: web, rate: 1000}}
  - release: limiter/a
  - {check: node/a, table: pod_rates, rows: [{key: pod/web, value: 1000}]}
  - delete: pod/web
