# From aws/aws-network-policy-agent#401: a late event names a pod that is gone,
# and the attach fails.
name: "aws/aws-network-policy-agent#401: a late event for a pod that is gone leaves nothing behind"
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - create: bpfapp/policy
    bytecode: builtin:portfilter
    programs:
      - {name: filter_tcx, type: tcx, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}
  - {hold: agent/a, kinds: [pod]}
  - {create: pod/web, node: a, labels: {app: web}}
  - delete: pod/web

  # The events up to the one that says Running, and not the delete.
  - {release: agent/a, count: 3}
  - {check: bpfappstate/a.policy, status: {links: [{sandbox: web.1, status: Detached}]}}
  - {check: bpfapp/policy, status: {condition: Success, loads: 1, links: 0}}
  - {check: node/a, table: attachments, rows: 0}
  - release: agent/a
  - {check: bpfappstate/a.policy, status: {links: []}}
  - {check: node/a, table: programs, rows: 1}
