name: a limit is seen before its pod, and the corrected agent cleans up
version: 2
cluster:
  nodes: [a]
  datapath: false
  agents: [{file: ../agent.yaml, flags: {fixed: true}}]
steps:
  - {create: pod/db, node: a}
  - {hold: limiter/a, kinds: [pod]}
  - {create: pod/web, node: a}
  - {create: ratelimit/slow, spec: {pod: web, rate: 1000}}
  - release: limiter/a
  - {check: node/a, table: pod_rates, rows: [{key: pod/web, value: 1000}]}
  - delete: pod/web
