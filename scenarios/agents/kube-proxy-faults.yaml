name: kube-proxy catches up after its iptables child freezes, dies and is refused
version: 2
cluster: {nodes: [a], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/db, node: a, labels: {app: db}}

  # A periodic sync may meet each fault before the step after it does, to the same effect.
  - {pause: kube-proxy/a, write: table/netfilter}
  - {create: service/first, selector: {app: db}, ports: [{port: 80}]}
  - {send: pod/client, to: service/first, expect: dropped}
  - resume: kube-proxy/a
  - {send: pod/client, to: service/first, reply: true}

  - {crash: kube-proxy/a, write: table/netfilter}
  - {create: service/second, selector: {app: db}, ports: [{port: 80}]}
  - {send: pod/client, to: service/second, expect: dropped}
  - {send: pod/client, to: service/first, reply: true}
  - {start: kube-proxy/a, flags: {masquerade-all: true}}
  - {send: pod/client, to: service/second, reply: true}

  # The next sync repairs this, so only the converged cluster is judged.
  - {fail: kube-proxy/a, write: table/netfilter}
  - {create: service/third, selector: {app: db}, ports: [{port: 80}]}
