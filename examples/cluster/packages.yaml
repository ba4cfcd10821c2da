apiVersion: cozystack.io/v1alpha1
kind: PackageSource
metadata: { name: example.storage }
spec:
  variants:
    - name: default
      components:
        - { name: driver, path: system/driver, install: { namespace: storage } }
---
apiVersion: cozystack.io/v1alpha1
kind: Package
metadata: { name: example.storage }
spec: { variant: default }
---
apiVersion: cozystack.io/v1alpha1
kind: PackageSource
metadata: { name: example.monitoring }
spec:
  variants:
    - name: default
      components:
        - { name: metrics, path: system/metrics, install: { namespace: monitoring } }
---
apiVersion: cozystack.io/v1alpha1
kind: Package
metadata: { name: example.monitoring }
spec: { variant: default }
