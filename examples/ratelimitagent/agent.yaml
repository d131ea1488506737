name: limiter
binary: ratelimitagent
flags:
  node: ${node}
ready: {log: caches are synced}
periods: {retry: 200ms}
manifests: [crd.yaml]
maps: [pod_rates]
