reproduces: {no-prune: check}
cluster: {nodes: [a], most: 10}
steps:
  - {create: quota/1, limit: 50}
  - {check: quota/1, status: {approved: 10}}
  - {crash: agent/a, write: table/quotas}
  - {create: quota/2, limit: 3}
  - {check: node/a, table: quotas, rows: [{id: 1, limit: 10}]}
  - delete: quota/1
  - start: agent/a
  - {total: node/a, is: 3}
