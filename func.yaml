# For "func deploy": scan, apply and cleanup in one Service. docs/install.md has the sources and RBAC that go with it.
specVersion: 0.36.0
name: headroom-functions
runtime: typescript
created: 2026-12-25T00:00:00Z
invoke: cloudevent
build:
  builder: pack
  buildEnvs:
    - name: BP_NODE_RUN_SCRIPTS
      value: build
    # Paketo would pick the newest Node, which its run image cannot start.
    - name: BP_NODE_VERSION
      value: 24.*
deploy:
  namespace: headroom
  serviceAccountName: headroom-functions
  labels:
    - key: networking.knative.dev/visibility
      value: cluster-local
  annotations:
    queue.sidecar.serving.knative.dev/memory-resource-request: 32Mi
    queue.sidecar.serving.knative.dev/memory-resource-limit: 128Mi
  healthEndpoints:
    liveness: /health/liveness
    readiness: /health/readiness
  options:
    # The ApiServerSources send events about this Service's own pods, which would start it again from zero.
    scale: { min: 1, max: 1 }
    resources:
      requests: { cpu: 25m, memory: 96Mi }
      limits: { memory: 384Mi }
