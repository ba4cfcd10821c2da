# Helm values with three node groups. The instance types are in instance-types.yaml.
nodeGroups:
  md0:
    instanceType: u1.large
  builders:
    # Explicit resources win over the instance type, field by field.
    instanceType: u1.xlarge
    resources:
      memory: 32Gi
  databases:
    resources:
      memory: 64Gi
      cpu: 16
    kubelet:
      kubeReservedMemory: 2Gi
      evictionHardMemory: 1Gi
      evictionSoftMemory: 2Gi
