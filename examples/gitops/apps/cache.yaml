apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: cache, namespace: storage }
spec:
  interval: 1h
  chart:
    spec:
      chart: ./charts/daemon
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
  values:
    memory: 2Gi
