apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ratelimits.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: RateLimit, plural: ratelimits}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [pod, rate]
              properties:
                pod: {type: string, description: A pod in the same namespace.}
                rate: {type: integer, minimum: 1, maximum: 4294967295, description: In kbit/s.}
            status:
              type: object
              properties:
                rate: {type: integer, description: The rate that was last applied to the pod.}
