# kube-router as the pod network: a full mesh of BGP, with no overlay, service proxy or firewall.
name: kube-router
binary: kube-router
version: [--version]
needs: [iptables-nft, ipset, ip, modprobe]
flags:
  run-router: true
  run-service-proxy: false
  run-firewall: false
  enable-overlay: false
  # With this on, it calls the API of AWS.
  disable-source-dest-check: false
  # Its own DaemonSet has this on. Without it, a restart withdraws the node's routes.
  bgp-graceful-restart: true
  bgp-graceful-restart-deferral-time: 1s
  routes-sync-period: 2s
  injected-routes-sync-period: 1s
env:
  NODE_NAME: ${node}
  KUBE_ROUTER_CNI_CONF_FILE: /etc/cni/net.d/10-kuberouter.conflist
files:
  # kube-router adds the node's range and the MTU.
  /etc/cni/net.d/10-kuberouter.conflist: |
    {
      "cniVersion": "1.0.0", "name": "pods",
      "plugins": [{"type": "bridge", "bridge": "kube-bridge", "isDefaultGateway": true, "ipam": {"type": "host-local"}}]
    }
  # kube-router routes only by way of a node in its own subnet, and an uplink's address is a /32.
  # It calls modprobe br_netfilter just before it starts BGP, and that call widens the address.
  /etc/modprobe.d/subnet.conf: |
    alias br_netfilter subnet
    install subnet /bin/sh /run/subnet.sh
  /run/subnet.sh: |
    has() { ip -o address show dev ${uplink} | grep -qF " ${nodeIP}/$1 "; }
    until has 15; do ip address add ${nodeIP}/15 dev ${uplink} noprefixroute; done
    while has 32; do ip address del ${nodeIP}/32 dev ${uplink}; done
ready: {log: Could not find BGP peer info}
# GoBGP first calls a peer after 5 to 9 s, and no flag shortens that.
periods: {retry: 9s, sync: 2s}
internet: true
services: false
cni: {written: /etc/cni/net.d/10-kuberouter.conflist}
