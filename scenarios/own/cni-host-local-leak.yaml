# host-local keeps a file for each address under /var/lib/cni, and only a DEL
# removes it. This runtime forgets its sandboxes at a reboot, and so sends none.
name: a runtime that loses a DEL at each reboot exhausts the range of host-local
allow: [no-leaks, reachable, nothing-judged]
cluster:
  nodes: [a]
  cni: {config: testdata/ptp-small.conf} # three addresses
steps:
  - {create: pod/web, node: a}
  - {check: pod/web, status: {ip: 10.7.1.2}}
  - {reboot: node/a, del: false}
  - {check: pod/web, status: {ip: 10.7.1.3}}
  - {reboot: node/a, del: false}
  - {check: pod/web, status: {ip: 10.7.1.4}}
  - {reboot: node/a, del: false}

  # The node's only pod cannot start.
  - {check: pod/web, status: {phase: Pending, sandbox: web.4}}
  - {check: cni/web, logged: no IP addresses available}
  - check: node/a
    table: reservations
    rows:
      - {ip: 10.7.1.2, sandbox: web.1}
      - {ip: 10.7.1.3, sandbox: web.2}
      - {ip: 10.7.1.4, sandbox: web.3}

  # A runtime that remembers an old sandbox can still give its address back.
  - {cni: pod/web, command: DEL, sandbox: previous, expect: ok}
  - advance: 1s
  - {check: pod/web, status: {phase: Running, ip: 10.7.1.4}}
