# A stand-in for KubeVirt's cluster-wide instance types, for the tests. It accepts any content.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualmachineclusterinstancetypes.instancetype.kubevirt.io
spec:
  group: instancetype.kubevirt.io
  scope: Cluster
  names: { kind: VirtualMachineClusterInstancetype, plural: virtualmachineclusterinstancetypes }
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
