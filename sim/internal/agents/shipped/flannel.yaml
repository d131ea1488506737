name: flannel
binary: flanneld
version: [--version]
needs: [iptables-nft]
flags:
  kube-subnet-mgr: true
  ip-masq: true
  iface: ${nodeIP}
  iptables-resync: 2
env:
  NODE_NAME: ${node}
files:
  /etc/kube-flannel/net-conf.json: |
    {"Network": "10.0.0.0/16", "Backend": {"Type": "vxlan"}}
# Versions without /readyz print this too.
ready: {log: Running backend}
periods: {retry: 500ms, sync: 2s}
internet: true
# This is what flannel's own CNI plugin passes to the bridge plugin.
cni:
  variables: /run/flannel/subnet.env
  text: |
    {
      "cniVersion": "1.0.0", "name": "cbr0", "type": "bridge",
      "mtu": ${FLANNEL_MTU}, "hairpinMode": true, "isDefaultGateway": true,
      "ipam": {
        "type": "host-local",
        "ranges": [[{"subnet": "${FLANNEL_SUBNET_MASKED}"}]],
        "routes": [{"dst": "${FLANNEL_NETWORK}"}]
      }
    }
