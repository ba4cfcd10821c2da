# The reserve function keeps the ConfigMap kubernetes-shop-kubelet-reservations beside this release.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: kubernetes-shop
  namespace: tenant-shop
  annotations:
    headroom.dev/reserve: 'true'
spec:
  interval: 5m
  chartRef: { kind: OCIRepository, name: kubernetes }
  values:
    nodeGroups:
      md0:
        resources: { memory: 8Gi, cpu: 4 }
