# A scenario is a cluster, and a story of what happens to it. After each step the
# control plane runs until it is idle, and real packets say whether it is right.
name: a pod's event overtakes its node's
version: 2

cluster:
  nodes: [a]
  ipsec: true
  # To test code of your own instead, see docs/your-code.md in netchurn's source:
  #   datapath: false
  #   bpf: {object: filter.o, attach: [{program: filter}]}
  # or
  #   cni: {config: testdata/net.conflist, path: ../bin}

steps:
  - create: pod/web
    node: a

  # The agent on node a stops hearing of nodes, but still hears of pods.
  - hold: agent/a
    kinds: [node]
  - create: node/b
  - create: pod/db
    node: b

  # It has no key for node b, so it must drop the packet, not send it in the clear.
  - send: pod/web
    to: pod/db
    expect: {dropped: no_node_id, at: node/a}

  - release: agent/a
  - send: pod/web
    to: pod/db
    expect: {delivered: pod/db, via: esp}

  # A restart loses the agent's memory. The kernel goes on forwarding.
  - restart: agent/a
  - send: pod/web
    to: pod/db
    protocol: tcp
    reply: true

# After the last step, the cluster must converge: every pod reaches every other,
# and nothing is leaked. Run it with --strict, and it also fails if it has left
# something untested, such as a pod that never ran. Things to try next:
#   - change an expectation, to see how a failure reads
#   - sudo netchurn run -v .           every event, as it happens
#   - sudo netchurn explore --strict --for 10s starter.yaml    other orders of the same story
