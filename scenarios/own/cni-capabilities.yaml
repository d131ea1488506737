name: plugins get the capability arguments that they declare
cluster:
  nodes: [a, b]
  cni:
    config: testdata/cni/capabilities.conflist
    path: [testdata/cni/bin, /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]
    capabilityArgs: {ipRanges: [[{subnet: "${podCIDR}"}]]}
steps:
  - create: pod/web
    node: a
    hostPorts: [{port: 8080, to: 80}]
    capabilityArgs: {ips: [10.0.1.77], bandwidth: {ingressRate: 2048}}
  - {check: pod/web, status: {ip: 10.0.1.77}}
  - exec: node/a
    command: [cat, /var/log/ADD-web.1]
    stdout: &arguments '"runtimeConfig":{"bandwidth":{"ingressRate":2048},"portMappings":[{"hostPort":8080,"containerPort":80,"protocol":"tcp"}]}'
  - {cni: pod/web, command: CHECK, expect: ok}
  - {exec: node/a, command: [cat, /var/log/CHECK-web.1], stdout: *arguments}

  # A host port is one pod's on each node. The next pod waits for it.
  - {create: pod/db, node: b, hostPorts: [{port: 8080}]}
  - {check: pod/db, status: {ip: 10.0.2.2}}
  - {create: pod/next, node: a, hostPorts: [{port: 8080}]}
  - {check: pod/next, status: {phase: Pending, reason: HostPortInUse}}
  - delete: pod/web
  - {exec: node/a, command: [cat, /var/log/DEL-web.1], stdout: *arguments}
  - {send: pod/next, to: pod/db, reply: true}
