apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: agent, namespace: networking }
spec:
  interval: 1h
  chart:
    spec:
      chart: ./charts/daemon
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
