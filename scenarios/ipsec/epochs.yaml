name: a state is rebuilt only in a new epoch, so sequence numbers never repeat
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, reply: true}
  - restart: agent/a
  - {check: node/a, status: {ipsec: {epoch: 1}}}
  - {send: pod/web, to: pod/db, reply: true}

  - reboot: node/a
  - {check: node/a, status: {ipsec: {epoch: 2}}}
  - {send: pod/web, to: pod/db, reply: true}

  # The agent remembers a tunnel of which no row is left.
  - {tamper: node/a, table: xfrm_states, clear: true}
  - {tamper: node/a, table: xfrm_policies, delete: {id: 1}}
  - {tamper: node/a, table: encrypt_keys, clear: true}
  - advance: 5m
  - {check: node/a, status: {ipsec: {epoch: 3}}}
  - {send: pod/web, to: pod/db, reply: true}

  # A new agent sees from the policy that there was a state.
  - stop: agent/a
  - {tamper: node/a, table: xfrm_states, delete: {dir: out}}
  - start: agent/a
  - {check: node/a, status: {ipsec: {epoch: 4}}}
  - {send: pod/web, to: pod/db, reply: true}

  # Lost IDs are restored from the states, which need no rebuilding.
  - stop: agent/a
  - {tamper: node/a, table: node_ids, clear: true}
  - start: agent/a
  - {check: node/a, status: {ipsec: {epoch: 4}}}
  - {check: node/b, status: {ipsec: {epoch: 1}}}
  - {send: pod/web, to: pod/db, reply: true}
