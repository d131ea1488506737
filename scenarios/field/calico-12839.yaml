# From projectcalico/calico#12839: an allocation is freed and retaken under one
# name, which is seen as one update. Then it leaks, and is never collected.
name: "projectcalico/calico#12839: an address that was retaken under one name is still collected"
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/32], maskSize: 32}}
  - {create: pod/web, node: a, pool: blue}
  - {hold: agent/a, kinds: [pod]}
  - delete: pod/web
  - {create: pod/web, node: a, pool: blue}
  - {release: agent/a, as: coalesced}
  - {check: pod/web, status: {ip: 10.100.0.0}}

  # The DEL never gets to run.
  - {crash: cni/web, write: table/local_pods}
  - delete: pod/web
  - {check: node/a, table: local_pods, has: [{ip: 10.100.0.0}]}
  - advance: 5m
  - {check: node/a, table: local_pods, rows: []}
  - {create: pod/heir, node: a, pool: blue}
  - {check: pod/heir, status: {ip: 10.100.0.0}}
