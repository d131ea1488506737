name: repeated and late CNI calls leave the current sandbox alone
cluster: {nodes: [a]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: a}
  - reboot: node/a
  - {cni: pod/web, command: ADD, expect: ok}
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - {cni: pod/web, command: ADD, sandbox: previous, expect: error}
  - {cni: pod/web, command: CHECK, sandbox: previous, expect: error}
  - {cni: pod/web, command: CHECK, expect: ok}
  - {send: pod/db, to: pod/web, reply: true}
  - {create: pod/next, node: a}
  - {check: pod/next, status: {ip: 10.0.0.3}}
