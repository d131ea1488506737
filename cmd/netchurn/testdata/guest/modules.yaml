name: a failure for want of a module
cluster: {nodes: [a], datapath: false}
steps:
  - {exec: node/a, command: [ip, link, add, x, type, unheard]}
---
name: a failure with another cause
cluster: {nodes: [a], datapath: false}
steps:
  - {exec: node/a, command: [ip, link, show, absent0]}
---
name: a pass, though a module is missing
cluster: {nodes: [a], datapath: false}
steps:
  - {exec: node/a, command: [ip, link, add, x, type, unheard], status: 2}
