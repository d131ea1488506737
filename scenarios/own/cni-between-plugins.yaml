name: the runtime pauses, and dies, between two plugins of a chain
cluster:
  nodes: [a]
  cni:
    config: testdata/cni/modern.conflist
    path: [testdata/cni/bin, /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]
steps:
  - {pause: cni/web, write: plugin, nth: 2}
  - {create: pod/web, node: a}
  - {check: node/a, table: reservations, rows: [{sandbox: web.1}]}
  - {exec: node/a, command: [test, "!", -e, /var/log/ADD-web.1]}

  # Another pod's whole ADD fits in between, but a GC does not.
  - {crash: cni/db, write: plugin, nth: 2}
  - {create: pod/db, node: a}
  - {check: pod/db, status: {phase: Pending}}
  - start: cni/db
  - {check: pod/db, status: {phase: Running}}
  - {cni: node/a, command: GC, expect: error}
  - resume: cni/web
  - {cni: node/a, command: GC, expect: ok}
  - {send: pod/web, to: pod/db, reply: true}
