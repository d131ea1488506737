name: a kernel route from older software does not hide a missing row
requires: [seg6]
reproduces: {usid-stale-seg6-route: expect}
cluster: {nodes: [a]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/web, node: a, vpc: red}
  - stop: agent/a
  - {tamper: node/a, table: seg6_routes, put: {sid: "2001:db8:ff01:1:e001::", table: 1001}}
  - {tamper: node/a, table: seg6_routes, put: {sid: "2001:db8:aaaa:1:e001::", table: 1002}}
  - start: agent/a
  - {tamper: node/a, table: locator_table, clear: true}
  - inject: node/a
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/web, ttl: 1}
      - ipv4: {src: 10.1.0.9, dst: pod/web}
      - udp: {}
    expect: dropped
  - {check: node/a, table: seg6_routes, rows: [{sid: "2001:db8:aaaa:1:e001::"}]}
