# This request is above the default limit, and nothing gives the container a limit of its own.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: cache, namespace: storage }
spec:
  values:
    memory: 48Gi
