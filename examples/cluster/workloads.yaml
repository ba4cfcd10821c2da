# The system workloads have no memory limits and the tenant's has: under pressure, the wrong pods die.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: cni-agent, namespace: networking }
spec:
  selector: { matchLabels: { app: cni-agent } }
  template:
    metadata: { labels: { app: cni-agent } }
    spec:
      containers:
        - name: agent
          image: example.invalid/cni-agent
          env:
            - name: GOMEMLIMIT
              valueFrom: { resourceFieldRef: { resource: limits.memory } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: volume-controller, namespace: storage }
spec:
  selector: { matchLabels: { app: volume-controller } }
  template:
    metadata: { labels: { app: volume-controller } }
    spec:
      containers:
        - name: controller
          image: example.invalid/volume-controller
          resources: { requests: { memory: 256Mi } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: metrics-store, namespace: monitoring }
spec:
  selector: { matchLabels: { app: metrics-store } }
  template:
    metadata: { labels: { app: metrics-store } }
    spec:
      containers:
        - name: store
          image: example.invalid/metrics-store
          resources: { requests: { memory: 6Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: storefront, namespace: tenant-shop }
spec:
  selector: { matchLabels: { app: storefront } }
  template:
    metadata: { labels: { app: storefront } }
    spec:
      containers:
        - name: web
          image: example.invalid/storefront
          resources: { limits: { memory: 12Gi } }
