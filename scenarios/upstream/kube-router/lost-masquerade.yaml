name: kube-router does not put back its masquerade rule
version: 2
fails: reachable
cluster: {nodes: [a], agents: [testdata/agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - {check: node/a, table: netfilter, has: {kind: rule, chain: POSTROUTING}}
  - {tamper: node/a, table: netfilter, clear: true}
  - advance: 4s
  - {check: node/a, table: netfilter, has: {kind: rule, chain: FORWARD}, lacks: {kind: rule, chain: POSTROUTING}}
---
name: kube-router puts back its masquerade rule when it restarts
version: 2
cluster: {nodes: [a], agents: [testdata/agent.yaml]}
steps:
  - {create: pod/web, node: a}
  - {tamper: node/a, table: netfilter, clear: true}
  - restart: kube-router/a
