name: an application is named for dropping a request or its answer, of any protocol
cluster: {nodes: [a, b]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: b, labels: {app: web}}
  - create: bpfapp/wall
    bytecode: testdata/fixture.o
    programs: [{name: give_verdict, type: tcx, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}]
  - {send: pod/client, to: pod/web, protocol: tcp, expect: &wall {dropped: bpfapp/wall, at: pod/web}}
  - {send: pod/client, to: pod/web, protocol: icmp, family: 6, expect: *wall}

  # TCX runs before the engine sees a frame leave the pod.
  - update: bpfapp/wall
    programs: [{name: give_verdict, type: tcx, links: [{pods: {app: web}, interfaces: [eth0], direction: egress}]}]
  - {send: pod/web, to: pod/client, protocol: tcp, expect: *wall}
  - {send: pod/web, to: pod/client, protocol: icmp, expect: *wall}
  - {send: pod/client, to: pod/web, protocol: tcp, expect: *wall}
  - {send: pod/client, to: pod/web, protocol: icmp}
  - {send: pod/client, to: pod/web}

  - update: bpfapp/wall
    programs: [{name: give_verdict, type: tcx, links: [{interfaces: [uplink], direction: egress}]}]
  - {send: pod/client, to: pod/web, protocol: tcp, expect: {dropped: bpfapp/wall, at: node/a}}
