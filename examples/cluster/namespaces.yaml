# networking is targeted by its label, storage and monitoring by the Packages that install there.
apiVersion: v1
kind: Namespace
metadata:
  name: networking
  labels: { headroom.dev/system: 'true' }
---
apiVersion: v1
kind: Namespace
metadata: { name: storage }
---
apiVersion: v1
kind: Namespace
metadata: { name: monitoring }
---
apiVersion: v1
kind: Namespace
metadata: { name: tenant-shop }
