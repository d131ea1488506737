name: a finished pod still lists the address that a new pod has
version: 2
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/job, node: b, ip: 10.0.1.9}
  - finish: pod/job
  - {check: pod/job, status: {phase: Succeeded, ip: 10.0.1.9}}
  - {check: node/a, table: endpoints, lacks: {ip: 10.0.1.9}}
  - {create: pod/db, node: b, ip: 10.0.1.9}
  - restart: agent/a
  - delete: pod/job
  - {send: pod/web, to: pod/db}
