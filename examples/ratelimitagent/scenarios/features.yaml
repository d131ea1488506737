name: limits through late events, faults and an upgrade
version: 2
cluster: {nodes: [a], datapath: false, agents: [../agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - {create: ratelimit/slow, spec: {pod: web, rate: 1000}}
  - {check: ratelimit/slow, status: {rate: 1000}}
  - {check: node/a, table: pod_rates, rows: [{key: pod/web, value: 1000}]}

  # An update comes late.
  - {hold: limiter/a, kinds: [ratelimit]}
  - {update: ratelimit/slow, spec: {rate: 2000}}
  - {check: ratelimit/slow, status: {rate: 1000}}
  - release: limiter/a
  - {check: ratelimit/slow, status: {rate: 2000}}

  # A write to the map fails, and is tried again.
  - {fail: limiter/a, write: table/pod_rates}
  - {update: ratelimit/slow, spec: {rate: 3000}}
  - advance: 300ms
  - {check: node/a, table: pod_rates, rows: [{value: 3000}]}

  # The agent dies just before it removes an entry, and the next one prunes that.
  - {crash: limiter/a, write: table/pod_rates}
  - delete: ratelimit/slow
  - {check: node/a, table: pod_rates, rows: [{value: 3000}]}
  - start: limiter/a
  - {check: node/a, table: pod_rates, rows: []}

  # After an upgrade, a limit may come before its pod.
  - {restart: limiter/a, flags: {fixed: true}}
  - {create: ratelimit/early, spec: {pod: db, rate: 500}}
  - {create: pod/db, node: a}
  - {check: ratelimit/early, status: {rate: 500}}
  - delete: pod/db
