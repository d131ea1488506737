# The operator collects a deleted node's instances. An agent that made them again would never rest.
name: pods in a VPC outlive their node's object
version: 2
cluster: {nodes: [a]}
steps:
  - {create: vpc/blue, subnets: [fd01::/64]}
  - {create: pod/web, node: a, vpc: blue}
  - {create: pod/db, node: a, vpc: blue}
  - {delete: node/a, keepMachine: true}
  - {send: pod/web, to: pod/db}
  - create: node/a
  - {send: pod/web, to: pod/db}
