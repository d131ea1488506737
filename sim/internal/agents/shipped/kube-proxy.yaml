name: kube-proxy
binary: kube-proxy
version: [--version]
needs: [iptables-nft]
flags:
  hostname-override: ${node}
  proxy-mode: iptables
  cluster-cidr: 10.0.0.0/16
  # These two hold in nftables mode as well.
  iptables-min-sync-period: 0s
  iptables-sync-period: 1s
  # With its defaults for these, it writes settings of the whole machine.
  conntrack-max-per-core: 0
  conntrack-tcp-timeout-established: 0
  conntrack-tcp-timeout-close-wait: 0
  oom-score-adj: 0
ready:
  http: http://127.0.0.1:10249/metrics
  matches: 'sync_proxy_rules_last_timestamp_seconds(\{ip_family="IPv4"\})? [1-9]'
periods: {retry: 1s, sync: 1s}
exits: [Node is being deleted, NodeIPs changed for the node, PodCIDRs changed for the node]
