# The objects are built from bpf/own/firewall/firewall.c.
name: a rolling upgrade of an object of your own keeps its flows
cluster:
  nodes: [a, b]
  datapath: false
  bpf:
    object: testdata/firewall-v1.o
    attach:
      - {program: track, to: pods}
      - program: admit
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {bpf: node/b, map: exposed, put: {key: pod/db, value: true}}
  - {send: pod/web, to: pod/db, protocol: tcp, flow: session, reply: true}
  - {send: pod/web, to: internet, flow: query}
  - probe: cluster

  # Only the pinned map flows lets these two packets in.
  - {bpf: node/a, upgrade: {object: testdata/firewall-v2.o}}
  - {send: internet, flow: query}
  - {send: pod/db, flow: session}

  # The versions are mixed, and node a counts what it rejects.
  - {send: internet, to: pod/web, expect: {dropped: bpf/admit, at: node/a}}
  - {bpf: node/a, variables: {rejected: 1}}
  - probe: cluster

  - {bpf: node/b, upgrade: {object: testdata/firewall-v2.o}}
  - {bpf: node/b, map: exposed, has: {key: pod/db, value: true}}
  - {send: pod/web, flow: session, reply: true}

  # A new pod's link gets the new program, which shares the map.
  - {create: pod/job, node: b}
  - {send: pod/job, to: internet, reply: true}

  # A downgrade is an upgrade to the old file.
  - {bpf: node/a, upgrade: {object: testdata/firewall-v1.o}}
  - {send: pod/db, flow: session, reply: true}
---
name: an object with an incompatible map is refused, and the old one goes on
cluster:
  nodes: [a]
  datapath: false
  bpf:
    object: testdata/firewall-v1.o
    attach:
      - {program: track, to: pods}
      - program: admit
steps:
  - {create: pod/web, node: a}
  - {send: pod/web, to: internet, flow: query}
  - bpf: node/a
    upgrade: {object: testdata/firewall-v3.o}
    refused: "flows is incompatible: value_size changes from 8 to 16"
  - {send: internet, flow: query}
  - {send: internet, to: pod/web, expect: {dropped: bpf/admit, at: node/a}}
---
name: an object of your own is upgraded ahead of the datapath, and stays so after a reboot
cluster:
  nodes: [a, b]
  bpf:
    object: testdata/balancer.o
    attach: [{program: limit, to: pods}]
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, size: 500}
  - bpf: node/a
    upgrade: {object: testdata/balancer.o, variables: {longest_frame: 200}}
  - {send: pod/web, to: pod/db, size: 500, expect: {dropped: bpf/limit, at: node/a}}
  - {send: pod/db, to: pod/web, size: 500}
  - reboot: node/a
  - {send: pod/web, to: pod/db, size: 500, expect: {dropped: bpf/limit, at: node/a}}
