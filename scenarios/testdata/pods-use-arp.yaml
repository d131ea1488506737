name: without the datapath, pods and their node find each other by ARP and neighbour discovery
cluster:
  nodes: [a]
  datapath: false
steps:
  - {create: pod/web, node: a}
  - {send: internet, to: pod/web, reply: true}
  - {send: internet, to: pod/web, reply: true, family: 6}
  - {exec: pod/web, command: [ip, neigh], stdout: [169.254.1.2, "fe80::1"], lacks: [PERMANENT, NOARP]}

  - {exec: pod/web, command: [tee, /proc/sys/net/ipv4/conf/eth0/arp_ignore], stdin: "8"}
  - {exec: node/a, command: [ip, neigh, flush, to, "${pod/web}"]}
  - {send: internet, to: pod/web, expect: {dropped: kernel/NEIGH_FAILED, at: node/a}}
  - {exec: pod/web, command: [tee, /proc/sys/net/ipv4/conf/eth0/arp_ignore], stdin: "0"}

  # Frames are still seen in a pod whose qdisc has been replaced.
  - {exec: pod/web, command: [tc, qdisc, del, dev, eth0, clsact]}
  - {exec: pod/web, command: [tc, qdisc, add, dev, eth0, ingress]}
  - {send: internet, to: pod/web}
  - {frame: pod/web, size: 74}
  - {send: pod/web, to: internet}
  - {frame: pod/web, point: sent, size: 74}
