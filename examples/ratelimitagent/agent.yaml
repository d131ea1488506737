name: limiter
binary: ratelimitagent
flags:
  node: ${node}
ready: {log: caches are synced}
periods: {retry: 200ms}
manifests: [crd.yaml]
maps: [pod_rates]
moves:
  - steps: [{create: pod/web, node: "${node}"}]
  - steps: [{create: "ratelimit/${name}", spec: {pod: "${pod}", rate: "${rate}"}}]
    choose: {name: [gold, silver], rate: [500, 1000]}
  - steps: [{create: ratelimit/web, spec: {pod: web, rate: 1000}}]
    weight: 6
  - steps: [{update: "ratelimit/${ratelimit}", spec: {rate: "${rate}"}}]
    choose: {rate: [500, 1000, 2000]}
  - steps: [{update: "ratelimit/${ratelimit}", spec: {pod: "${pod}"}}]
  - steps: [{delete: "ratelimit/${ratelimit}"}]
