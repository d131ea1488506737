name: the bridge plugin keeps the masquerade rules of a sandbox that has died
version: 2
fails: no-leaks
cluster: {nodes: [a], cni: {config: testdata/masquerade.conf}}
steps:
  - {create: pod/web, node: a}
  - kill: pod/web
  - {exec: node/a, command: [iptables-save, -t, nat], stdout: web.1}
---
name: the bridge plugin removes the masquerade rules of a sandbox that is still there
version: 2
cluster: {nodes: [a], cni: {config: testdata/masquerade.conf}}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: a}
  - {exec: node/a, command: [iptables-save, -t, nat], stdout: web.1}
  - {send: pod/web, to: pod/db, expect: delivered}
  - delete: pod/web
