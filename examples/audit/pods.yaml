# The pods of ../cluster and of logging.yaml, created before any default, and two static pods.
apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver-control-1
  namespace: kube-system
  annotations: { kubernetes.io/config.mirror: example }
  ownerReferences: [{ apiVersion: v1, kind: Node, name: control-1, controller: true }]
spec:
  nodeName: control-1
  containers:
    - name: kube-apiserver
      image: example.invalid/kube-apiserver
      resources: { requests: { cpu: 200m, memory: 512Mi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: kube-scheduler-control-1
  namespace: kube-system
  annotations: { kubernetes.io/config.mirror: example }
  ownerReferences: [{ apiVersion: v1, kind: Node, name: control-1, controller: true }]
spec:
  nodeName: control-1
  containers:
    - name: kube-scheduler
      image: example.invalid/kube-scheduler
      resources: { requests: { cpu: 10m, memory: 64Mi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: cni-agent-4kx9d
  namespace: networking
  ownerReferences: [{ apiVersion: apps/v1, kind: DaemonSet, name: cni-agent, controller: true }]
spec:
  nodeName: control-1
  containers:
    - name: agent
      image: example.invalid/cni-agent
---
apiVersion: v1
kind: Pod
metadata:
  name: cni-agent-p7w2m
  namespace: networking
  ownerReferences: [{ apiVersion: apps/v1, kind: DaemonSet, name: cni-agent, controller: true }]
spec:
  nodeName: worker-1
  containers:
    - name: agent
      image: example.invalid/cni-agent
---
apiVersion: v1
kind: Pod
metadata:
  name: cni-agent-zr58t
  namespace: networking
  ownerReferences: [{ apiVersion: apps/v1, kind: DaemonSet, name: cni-agent, controller: true }]
spec:
  nodeName: worker-2
  containers:
    - name: agent
      image: example.invalid/cni-agent
---
apiVersion: v1
kind: Pod
metadata:
  name: volume-controller-6d5f8-hq2lx
  namespace: storage
  labels: { pod-template-hash: 6d5f8 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: volume-controller-6d5f8, controller: true }]
spec:
  nodeName: worker-1
  containers:
    - name: controller
      image: example.invalid/volume-controller
      resources: { requests: { memory: 256Mi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: metrics-store-0
  namespace: monitoring
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: metrics-store, controller: true }]
spec:
  nodeName: worker-2
  containers:
    - name: store
      image: example.invalid/metrics-store
      resources: { requests: { memory: 6Gi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: log-index-0
  namespace: logging
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: log-index, controller: true }]
spec:
  nodeName: worker-1
  containers:
    - name: index
      image: example.invalid/log-index
      resources: { requests: { memory: 40Gi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: storefront-7c9b4-m4v8s
  namespace: tenant-shop
  labels: { pod-template-hash: 7c9b4 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: storefront-7c9b4, controller: true }]
spec:
  nodeName: worker-1
  containers:
    - name: web
      image: example.invalid/storefront
      resources: { limits: { memory: 12Gi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: price-import
  namespace: tenant-shop
spec:
  nodeName: worker-2
  containers:
    - name: import
      image: example.invalid/price-import
      resources: { requests: { memory: 1Gi } }
