name: known
fails: check
cluster: {nodes: [a]}
steps: [{check: node/a, exists: false}]
