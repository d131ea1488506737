# From aws/amazon-vpc-cni-k8s#66: the agent dies after a block is granted and
# before it records it.
name: "aws/amazon-vpc-cni-k8s#66: a block that was granted to a dead agent is adopted"
allow: [nothing-judged]
cluster: {nodes: [a]}
steps:
  - {create: pool/blue, ipv4: {cidrs: [10.100.0.0/16], maskSize: 24}}
  - {pause: operator, write: api/node}
  - {create: pod/web, node: a, pool: blue}
  - stop: agent/a
  - resume: operator
  - {check: node/a, status: {blocks: {blue: [10.100.0.0/24]}}}
  - start: agent/a
  - advance: 30s
  - {check: pod/web, status: {ip: 10.100.0.1}}
  - {check: node/a, status: {blocks: {blue: [10.100.0.0/24]}}}
