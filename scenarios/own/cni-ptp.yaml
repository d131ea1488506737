name: the ptp plugin takes repeated and late calls
cluster:
  nodes: [a, b]
  cni: {config: testdata/ptp-small.conf}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {cni: pod/web, command: CHECK, expect: ok}

  # A DEL for the old sandbox must leave the new one alone.
  - delete: pod/web
  - {create: pod/web, node: a}
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - {cni: pod/web, command: CHECK, sandbox: previous, expect: error}
  - {send: pod/web, to: pod/db, reply: true}

  # The runtime dies after the plugins' work, and before its own note of it.
  - {crash: cni/job, write: table/sandboxes}
  - {create: pod/job, node: b}
  - {check: pod/job, status: {phase: Pending}}
  - start: cni/job
  - {check: node/b, table: reservations, rows: [{sandbox: db.1}, {sandbox: job.1}]}

  # After a DEL, the kubelet gives a pod that still exists its network again.
  - {cni: pod/db, command: DEL}
  - {cni: pod/db, command: CHECK, expect: error}
  - advance: 1s
  - {send: pod/job, to: pod/db}
---
name: a full range is an excuse while no reservation is stale
allow: [pod-never-ran]
cluster:
  nodes: [a]
  cni: {config: testdata/ptp-small.conf}
steps:
  - repeat: 4
    steps:
      - {create: "pod/p${i}", node: a}
  - {check: pod/p4, status: {phase: Pending, reason: CNIFailed}}
