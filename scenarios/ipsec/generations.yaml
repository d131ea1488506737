name: an SPI stays taken until five minutes after the last node has moved on
allow: [nothing-judged]
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {update: key/ipsec, spi: 16}
  - {check: key/ipsec, status: {reason: InvalidSPI, generations: [{spi: 1}]}}
  - {update: key/ipsec, spi: 1, secret: other}
  - {check: key/ipsec, status: {reason: SPIInUse}}
  - {update: key/ipsec, spi: 2}
  - {check: key/ipsec, status: {reason: "", generations: [{spi: 1}, {spi: 2}]}}
  - {check: node/a, table: encrypt_keys, rows: [{id: 1, key: 2}]}
  - advance: 4m59s
  - {check: node/a, table: xfrm_states, rows: 4}
  - advance: 1s
  - {check: node/a, table: xfrm_states, rows: [{spi: 2, dir: in}, {spi: 2, dir: out}]}
  - {check: key/ipsec, status: {generations: [{spi: 2}]}}

  # A refused SPI is taken up once it is free.
  - {update: key/ipsec, spi: 3}
  - {update: key/ipsec, spi: 2}
  - {check: key/ipsec, status: {reason: SPIInUse}}
  - advance: 5m
  - {check: key/ipsec, status: {reason: "", generations: [{spi: 3}, {spi: 2}]}}
