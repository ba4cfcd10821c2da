# The form of: kubectl get --raw /apis/metrics.k8s.io/v1beta1/pods
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetricsList
items:
  - metadata: { name: kube-apiserver-control-1, namespace: kube-system }
    containers: [{ name: kube-apiserver, usage: { memory: 1843Mi } }]
  - metadata: { name: kube-scheduler-control-1, namespace: kube-system }
    containers: [{ name: kube-scheduler, usage: { memory: 71Mi } }]
  - metadata: { name: cni-agent-4kx9d, namespace: networking }
    containers: [{ name: agent, usage: { memory: 236Mi } }]
  - metadata: { name: cni-agent-p7w2m, namespace: networking }
    containers: [{ name: agent, usage: { memory: 412Mi } }]
  - metadata: { name: cni-agent-zr58t, namespace: networking }
    containers: [{ name: agent, usage: { memory: 388Mi } }]
  - metadata: { name: volume-controller-6d5f8-hq2lx, namespace: storage }
    containers: [{ name: controller, usage: { memory: 640Mi } }]
  - metadata: { name: metrics-store-0, namespace: monitoring }
    containers: [{ name: store, usage: { memory: 27Gi } }]
  - metadata: { name: log-index-0, namespace: logging }
    containers: [{ name: index, usage: { memory: 22Gi } }]
  - metadata: { name: storefront-7c9b4-m4v8s, namespace: tenant-shop }
    containers: [{ name: web, usage: { memory: 11Gi } }]
  - metadata: { name: price-import, namespace: tenant-shop }
    containers: [{ name: import, usage: { memory: 9Gi } }]
