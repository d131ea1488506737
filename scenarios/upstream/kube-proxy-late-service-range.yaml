name: kube-proxy in nftables mode never guards a range of Services that it sees after its first sync
version: 2
fails: check
cluster:
  nodes: [a]
  agents:
    - flannel
    - {name: kube-proxy, flags: {proxy-mode: nftables}, needs: [nft], kinds: {servicecidr: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR}}}
steps:
  - stop: kube-proxy/a
  - {hold: kube-proxy/a, kinds: [servicecidr]}
  - start: kube-proxy/a
  - advance: 1s # It polls its caches, so a held start can settle before the first sync.
  - release: kube-proxy/a
  - {create: pod/web, node: a, labels: {app: web}}
  - {create: service/web, selector: {app: web}, ports: [{port: 53, protocol: udp}]}
  - advance: 2s
  - {check: node/a, table: netfilter, has: {chain: cluster-ips-check, text: ip daddr 10.96.0.0/16 drop}}
---
name: kube-proxy in nftables mode guards a range of Services that it sees before its first sync
version: 2
cluster:
  nodes: [a]
  agents:
    - flannel
    - {name: kube-proxy, flags: {proxy-mode: nftables}, needs: [nft]}
steps:
  - stop: kube-proxy/a
  - {hold: kube-proxy/a, kinds: [service]}
  - start: kube-proxy/a
  - release: kube-proxy/a
  - {create: pod/web, node: a, labels: {app: web}}
  - {create: pod/client, node: a}
  - {create: service/web, selector: {app: web}, ports: [{port: 53, protocol: udp}]}
  - {send: pod/client, to: service/web}
  - {check: node/a, table: netfilter, has: {chain: cluster-ips-check, text: ip daddr 10.96.0.0/16 drop}}
