name: every way out fails closed, and the sweep repairs every table
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {create: pod/near, node: a}
  - {send: pod/web, to: pod/near, expect: {delivered: pod/near, via: local}}
  - {send: pod/web, to: 10.0.1.99, expect: {dropped: no_endpoint, at: node/a}}

  - {tamper: node/a, table: xfrm_states, delete: {dir: out}}
  - {send: pod/web, to: pod/db, expect: {dropped: XfrmOutNoStates, at: node/a}}
  - {send: pod/web, to: pod/db, family: 6, expect: {dropped: XfrmOutNoStates, at: node/a}}
  - {tamper: node/a, table: xfrm_policies, delete: {id: 1}}
  - {send: pod/web, to: pod/db, expect: {dropped: XfrmOutPolBlock, at: node/a}}
  - {send: pod/web, to: pod/db, family: 6, expect: {dropped: XfrmOutPolBlock, at: node/a}}
  - {tamper: node/a, table: xfrm_policies, clear: true}
  - {send: pod/web, to: pod/db, expect: {dropped: unencrypted, at: node/a}}
  - {send: pod/web, to: pod/db, family: 6, expect: {dropped: unencrypted, at: node/a}}
  - {tamper: node/a, table: encrypt_keys, clear: true}
  - {tamper: node/a, table: node_ids, clear: true}
  - {send: pod/web, to: pod/db, expect: {dropped: no_node_id, at: node/a}}
  - {tamper: node/a, table: endpoints, clear: true}
  - {send: pod/web, to: pod/db, expect: {dropped: no_endpoint, at: node/a}}

  - advance: 5m
  - {send: pod/web, to: pod/db, reply: true, expect: {delivered: pod/db, via: esp}}
