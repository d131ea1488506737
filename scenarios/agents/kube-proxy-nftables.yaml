name: kube-proxy in nftables mode ends flows to what is gone, and comes back after a reboot
version: 2
cluster:
  nodes: [a, b]
  agents: [flannel, {name: kube-proxy, flags: {proxy-mode: nftables}, needs: [nft]}]
steps:
  - {create: pod/client, node: a}
  - {create: pod/dns, node: b, labels: {app: dns}}
  - {create: pod/web1, node: a, labels: {app: web}}
  - {create: pod/web2, node: b, labels: {app: web}}
  - {create: service/web, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
  - {reboot: node/b, del: true}

  - {create: service/dns, selector: {app: dns}, ports: [{port: 53, protocol: udp}]}
  - {send: pod/client, to: service/dns, flow: lookups, reply: true}
  - {update: pod/dns, labels: {app: other}}
  - {send: pod/client, flow: lookups, expect: dropped}
  - delete: service/dns
  - {send: pod/client, to: service/dns, expect: dropped}
