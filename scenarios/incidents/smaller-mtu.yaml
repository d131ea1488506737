# A datapath that takes the uplink's MTU for 1500 loses the full-size packets of the probe.
name: tunnels follow the uplink's MTU, and a link drops a frame that is too long for it
version: 2
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {update: node/b, mtu: 1400}
  - {send: node/a, to: node/b, size: 1372}
  - {send: node/a, to: node/b, size: 1472, expect: {dropped: link_mtu}}
  - {update: node/a, mtu: 1400}
  - probe: cluster
