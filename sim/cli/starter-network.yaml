# A scenario is a cluster, and a story of what happens to it. After each step the
# control plane runs until it is idle, and real packets say whether it is right.
name: a pod is reached on a node whose events came late
version: 2

cluster:
  nodes: [a]

steps:
  - create: pod/web
    node: a

  # The agent on node a hears of nothing until it is released.
  - hold: agent/a
  - create: node/b
  - create: pod/db
    node: b
  - release: agent/a
  - send: pod/web
    to: pod/db

  # A restart loses the agent's memory. The kernel goes on forwarding.
  - restart: agent/a
  - send: pod/web
    to: pod/db
    protocol: tcp
    reply: true

# After the last step, the cluster must converge: every pod reaches every other,
# and nothing is leaked. Run it with --strict, and it also fails if it has left
# something untested, such as a pod that never ran.
