# The object is built from bpf/own/balancer/balancer.c.
name: an object of your own filters on XDP and on pod links
cluster:
  nodes: [a, b]
  datapath: false
  bpf:
    object: testdata/balancer.o
    attach:
      - program: block
      - {program: limit, to: pods}
    variables: {longest_frame: 200}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, protocol: tcp, reply: true}

  # A CIDR is the key of an LPM trie.
  - bpf: node/b
    map: blocked
    put: {key: 10.0.1.0/24, value: 0}
  - send: pod/web
    to: pod/db
    expect: {dropped: bpf/block, at: node/b}
  - {frame: node/a, offset: 12, bytes: "0800 45?? ????"}
  - bpf: node/b
    map: blocked
    has: {key: {prefixlen: 24}, value: 1}
  - {send: internet, to: pod/db}

  - bpf: node/b
    map: blocked
    delete: {key: 10.0.1.0/24}
    rows: 0
  - {send: pod/web, to: pod/db, size: 158}
  - {frame: pod/db, size: 200}
  - send: pod/web
    to: pod/db
    size: 159
    expect: {dropped: bpf/limit, at: node/a}
  - {bpf: node/a, variables: {too_long: 1}}
  - {bpf: node/b, variables: {too_long: 0}}
---
name: an object of your own runs ahead of the datapath
cluster:
  nodes: [a, b]
  ipsec: true
  bpf:
    object: testdata/balancer.o
    attach: [{program: limit, to: pods}]
    variables: {longest_frame: 200}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - send: pod/web
    to: pod/db
    expect: {delivered: pod/db, via: esp}
  - send: pod/web
    to: pod/db
    size: 500
    expect: {dropped: bpf/limit, at: node/a}
