name: kube-proxy spreads TCP and UDP over the ready backends, and moves an open flow
version: 2
cluster: {nodes: [a, b], agents: [flannel, kube-proxy]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/old, node: b, labels: {app: web}}
  - {create: pod/unready, node: a, labels: {app: web}, ready: false}
  - {create: service/web, selector: {app: web}, ports: [{port: 80, targetPort: 8080}, {port: 53, protocol: udp, targetPort: 5353}]}
  - {check: endpointslice/web, status: {endpoints: [{pod: old, serving: true}, {pod: unready, serving: false}]}}
  - {send: node/a, to: service/web, reply: true, expect: {delivered: pod/old}}
  - {send: pod/client, to: service/web, protocol: udp, flow: lookups, reply: true, expect: {delivered: pod/old}}
  - {send: pod/client, to: service/web, flow: session, reply: true}

  # The last backend gets new flows while it terminates, until another is ready.
  - {delete: pod/old, grace: 10m}
  - {send: pod/client, to: service/web, reply: true, expect: {delivered: pod/old}}
  - {create: pod/far, node: b, labels: {app: web}}
  - {send: pod/client, to: service/web, reply: true, expect: {delivered: pod/far}}

  # An open UDP flow may stay with it while it serves, and a connection stays after that too.
  - {send: pod/client, flow: lookups, reply: true}
  - {update: pod/old, ready: false}
  - {send: pod/client, flow: lookups, reply: true, expect: {delivered: pod/far}}
  - {send: pod/client, flow: session, reply: true, close: true}

  - {create: pod/near, node: a, labels: {app: web}}
  - {send: pod/near, to: service/web, reply: true}
