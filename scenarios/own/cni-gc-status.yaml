# The configuration lists no plugins. They are in the folder of its name, testdata/cni/modern.
name: a CNI 1.1 network answers STATUS, and GC clears what a lost DEL left
cluster:
  nodes: [a]
  cni:
    config: testdata/cni/modern.conflist
    path: [testdata/cni/bin, /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]
steps:
  - {cni: node/a, command: STATUS, expect: ok}
  - {exec: node/a, command: [touch, /run/down]}
  - {cni: node/a, command: STATUS, expect: error}
  - {check: agent/a, logged: the daemon is down}

  - {cni: node/a, command: GC}
  - {exec: node/a, command: [cat, /var/log/GC], stdout: '"cni.dev/valid-attachments":[]'}

  # STATUS holds back no ADD.
  - {create: pod/web, node: a}
  - reboot: node/a
  - {check: node/a, table: reservations, rows: [{sandbox: web.1}, {sandbox: web.2}]}
  - {cni: node/a, command: GC}
  - {check: node/a, table: reservations, rows: [{sandbox: web.2}]}
  - exec: node/a
    command: [cat, /var/log/GC]
    stdout: ['"cniVersion":"1.1.0"', '"cni.dev/valid-attachments":[{"containerID":"web.2","ifname":"eth0"}]']
  - {send: internet, to: pod/web, reply: true}
