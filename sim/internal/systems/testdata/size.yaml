name: a long backlog is no livelock
cluster: {nodes: [a]}
steps:
  - stop: operator
  - {repeat: 1500, steps: [{create: "vpc/v${i}", subnets: [10.0.0.0/24]}]}
  - start: operator
  - {check: routeset/v1500, exists: true}
---
name: each of 250 pools is accepted
cluster: {nodes: [a]}
steps:
  - {repeat: 250, steps: [{create: "pool/v${i}", ipv4: {cidrs: ["11.0.${i}.0/24"], maskSize: 26}}]}
  - {repeat: 250, steps: [{check: "pool/v${i}", status: {ready: true}}]}
