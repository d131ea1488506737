name: the sweep removes a stranger's state even while there is no key
allow: [nothing-judged]
cluster: {nodes: [a, b], ipsec: true}
steps:
  - delete: key/ipsec
  - tamper: node/a
    table: xfrm_states
    put: {id: 1, spi: 9, dir: in, src: 198.18.0.7, dst: 198.18.0.1, key: abababababababababababababababababababab}
  - advance: 5m
  - {check: node/a, table: xfrm_states, rows: [{spi: 1, dir: in}, {spi: 1, dir: out}]}
