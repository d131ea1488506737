# The object is built from bpf/own/balancer/balancer.c.
name: an object of your own balances a service
cluster:
  nodes: [a]
  datapath: false
  bpf:
    object: testdata/balancer.o
    attach:
      - program: balance
steps:
  - {create: pod/dns, node: a}

  # With its map empty, the program lets the packet go back out.
  - inject: node/a
    packet: &query
      - ipv4: {src: internet, dst: 192.0.2.53}
      - udp: {port: 53, size: 20}
    expect: {dropped: no_route, at: underlay}

  - bpf: node/a
    map: services
    put:
      key: {address: 192.0.2.53, port: 53}
      value: {address: pod/dns, port: 5353}
  - inject: node/a
    packet: *query
    expect: {delivered: pod/dns, port: 5353, src: internet}

  # Byte for byte, so the program has got both checksums right.
  - frame: pod/dns
    packet:
      - ipv4: {src: internet, dst: pod/dns, ttl: 63}
      - udp: {port: 5353, size: 20}

  - bpf: node/a
    map: services
    put:
      key: {address: 192.0.2.53, port: 53}
      value: {address: pod/dns, port: 5353, draining: true}
  - inject: node/a
    packet: *query
    expect: {dropped: bpf/balance, at: node/a}

  - bpf: node/a
    map: counters
    has:
      - {key: BALANCED, value: {packets: 1, bytes: 62}}
      - {key: DRAINING, value: {packets: 1}}

  # The maps go with the kernel.
  - reboot: node/a
  - {bpf: node/a, map: services, rows: 0}
  - inject: node/a
    packet: *query
    expect: {dropped: no_route}
