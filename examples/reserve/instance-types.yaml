apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.medium
spec:
  cpu: { guest: 1 }
  memory: { guest: 4Gi }
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.large
spec:
  cpu: { guest: 2 }
  memory: { guest: 8Gi }
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.xlarge
spec:
  cpu: { guest: 4 }
  memory: { guest: 16Gi }
