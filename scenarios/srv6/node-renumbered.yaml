name: a renumbered node answers only to its new locator
reproduces: {usid-locator-never-collected: expect}
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - {create: pod/db, node: b, vpc: red}
  - {update: node/a, srv6ID: 7}
  - {check: pod/web, status: {sid: "2001:db8:ff01:7:e001::"}}
  - {send: pod/db, to: pod/web, reply: true}
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: "2001:db8:ff01:1:e001::", ttl: 1}
      - ipv4: {src: 10.1.0.9, dst: pod/web}
      - udp: {}
    expect: dropped
  - {check: node/a, table: locator_table, rows: [{node: 7}]}
