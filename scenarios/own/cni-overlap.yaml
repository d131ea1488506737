# Which call returns first is a matter of real time, so the trace of this file varies.
name: two overlapping ADDs expose a counter without a lock
allow: [unique-address]
cluster:
  nodes: [a]
  cni:
    config: testdata/cni/counter.conf
    path: [testdata/cni/bin, /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]
    overlap: true
steps:
  - {create: pod/job, node: a}
  - {exec: node/a, command: [mkfifo, /run/meet]}
  - together:
      - {create: pod/web, node: a}
      - {create: pod/db, node: a}
  - {check: pod/web, status: {ip: 10.0.1.3}}
  - {check: pod/db, status: {ip: 10.0.1.3}}
  - delete: pod/db
  - {send: pod/job, to: pod/web, reply: true}
