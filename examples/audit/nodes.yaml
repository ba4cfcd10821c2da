# worker-2 lags behind: its Talos is older, and its kubelet reserves nothing.
apiVersion: v1
kind: Node
metadata: { name: control-1 }
status:
  addresses: [{ type: InternalIP, address: 192.0.2.10 }]
  capacity: { cpu: '4', memory: 16384Mi }
  allocatable: { memory: 15772Mi }
  nodeInfo: { osImage: Talos (v1.13.6) }
---
apiVersion: v1
kind: Node
metadata: { name: worker-1 }
status:
  addresses: [{ type: InternalIP, address: 192.0.2.11 }]
  capacity: { cpu: '16', memory: 65536Mi }
  allocatable: { memory: 65052Mi }
  nodeInfo: { osImage: Talos (v1.13.6) }
---
apiVersion: v1
kind: Node
metadata: { name: worker-2 }
status:
  addresses: [{ type: InternalIP, address: 192.0.2.12 }]
  capacity: { cpu: '16', memory: 65536Mi }
  allocatable: { memory: 65436Mi }
  nodeInfo: { osImage: Talos (v1.12.9) }
