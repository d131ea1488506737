cluster:
  nodes: [a]
  datapath: false
  agents: [{file: ../agent.yaml, flags: {fixed: true}}]
