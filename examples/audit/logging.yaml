# log-index requests more than the default limit, so the default would get its pods refused.
apiVersion: v1
kind: Namespace
metadata:
  name: logging
  labels: { headroom.dev/system: 'true' }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: log-index, namespace: logging }
spec:
  selector: { matchLabels: { app: log-index } }
  template:
    metadata: { labels: { app: log-index } }
    spec:
      containers:
        - name: index
          image: example.invalid/log-index
          resources: { requests: { memory: 40Gi } }
