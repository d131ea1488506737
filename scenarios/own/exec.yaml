name: commands run inside nodes and pods
cluster:
  nodes: [a, b]
  datapath: false
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - exec: pod/web
    command: [cat, /proc/net/fib_trie]
    stdout: ${pod/web}
    lacks: ${node/a}

  # No shell reads the arguments.
  - exec: node/a
    command: [echo, "$HOME; *"]
    matches: ^\$HOME; \*\n$

  # What a command changes is real, and a reboot undoes it.
  - {exec: node/b, command: [tee, /proc/sys/net/ipv4/ip_forward], stdin: "0"}
  - send: pod/web
    to: pod/db
    expect: {dropped: kernel/IP_INADDRERRORS, at: node/b}
  - {exec: node/b, command: [touch, /run/flag, /var/lib/flag]}
  - reboot: node/b
  - {send: pod/web, to: pod/db}

  # Each node has a /var of its own, which outlasts a reboot, and a /run, which does not.
  - {exec: node/b, command: [test, -e, /var/lib/flag]}
  - {exec: node/b, command: [test, -e, /run/flag], status: 1}
  - {exec: node/a, command: [test, -e, /var/lib/flag], status: 1}
