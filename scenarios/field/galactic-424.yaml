# https://github.com/datum-cloud/galactic/issues/424
name: "datum-cloud/galactic#424: a sweep before the first listing is through spares live routes"
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - hold: agent/a
  - restart: agent/a
  - {release: agent/a, count: 1}
  - advance: 6m
  - {check: node/a, table: routes, has: [{to: 10.1.0.2/32}]}
  - {send: pod/web, to: pod/db, reply: true}
  - release: agent/a
  - {check: agent/a, tableWrites: 0, table: routes}
