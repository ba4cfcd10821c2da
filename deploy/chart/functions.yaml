# Made by "npm run generate" from functions/*/spec.ts. Do not edit.
functions:
  scan:
    watches:
      - Namespace
      - Deployment
      - StatefulSet
      - DaemonSet
      - CronJob
      - Job
      - ReplicationController
      - ReplicaSet
      - Pod
      - Event
      - LimitRange
      - Package
      - PackageSource
      - HelmRelease
      - HorizontalPodAutoscaler
      - VerticalPodAutoscaler
      - Cluster.postgresql.cnpg.io
      - EtcdCluster.etcd-operator.cozystack.io
      - EtcdMember.etcd-operator.cozystack.io
      - VirtualMachine.kubevirt.io
      - VirtualMachineInstance.kubevirt.io
      - KafkaNodePool.kafka.strimzi.io
      - KafkaMirrorMaker2.kafka.strimzi.io
      - KafkaConnect.kafka.strimzi.io
      - StrimziPodSet.core.strimzi.io
      - Rollout.argoproj.io
      - ScaledJob.keda.sh
      - CloneSet.apps.kruise.io
      - StatefulSet.apps.kruise.io
      - DaemonSet.apps.kruise.io
      - BroadcastJob.apps.kruise.io
    resyncsOn:
      - dev.knative.sources.ping
    rights:
      - kinds:
          - Namespace
        verbs:
          - get
          - list
          - patch
      - kinds:
          - LimitRange
        verbs:
          - get
          - list
      - kinds:
          - Package
          - PackageSource
        verbs:
          - get
          - list
      - kinds:
          - HelmRelease
        verbs:
          - get
          - list
        onlyWith: helmReleaseSelector
      - kinds:
          - ConfigMap
        verbs:
          - get
        only: settings
      - kinds:
          - Deployment
          - StatefulSet
          - DaemonSet
          - CronJob
          - Job
          - ReplicationController
          - ReplicaSet
          - Pod
          - Event
          - HorizontalPodAutoscaler
          - VerticalPodAutoscaler
          - PodMetrics
          - Cluster.postgresql.cnpg.io
          - EtcdCluster.etcd-operator.cozystack.io
          - EtcdMember.etcd-operator.cozystack.io
          - VirtualMachine.kubevirt.io
          - VirtualMachineInstance.kubevirt.io
          - KafkaNodePool.kafka.strimzi.io
          - KafkaMirrorMaker2.kafka.strimzi.io
          - KafkaConnect.kafka.strimzi.io
          - StrimziPodSet.core.strimzi.io
          - Rollout.argoproj.io
          - ScaledJob.keda.sh
          - CloneSet.apps.kruise.io
          - StatefulSet.apps.kruise.io
          - DaemonSet.apps.kruise.io
          - BroadcastJob.apps.kruise.io
          - Node
        verbs:
          - list
      - kinds:
          - Event
        verbs:
          - create
  apply:
    watches:
      - Namespace
      - LimitRange
      - ResourceQuota
    resyncsOn:
      - dev.knative.sources.ping
    rights:
      - kinds:
          - Namespace
        verbs:
          - get
          - list
          - patch
      - kinds:
          - LimitRange
        verbs:
          - get
          - list
      - kinds:
          - Package
          - PackageSource
        verbs:
          - get
          - list
      - kinds:
          - HelmRelease
        verbs:
          - get
          - list
        onlyWith: helmReleaseSelector
      - kinds:
          - ConfigMap
        verbs:
          - get
        only: settings
      - kinds:
          - ResourceQuota
        verbs:
          - list
      - kinds:
          - LimitRange
          - Event
        verbs:
          - create
      - kinds:
          - LimitRange
        verbs:
          - patch
          - delete
        only: managed
  cleanup:
    watches:
      - Namespace
      - LimitRange
      - Package
      - PackageSource
      - HelmRelease
    resyncsOn:
      - dev.knative.sources.ping
      - dev.headroom.cleanup.requested
    rights:
      - kinds:
          - Namespace
        verbs:
          - get
          - list
          - patch
      - kinds:
          - LimitRange
        verbs:
          - get
          - list
      - kinds:
          - Package
          - PackageSource
        verbs:
          - get
          - list
      - kinds:
          - HelmRelease
        verbs:
          - get
          - list
        onlyWith: helmReleaseSelector
      - kinds:
          - ConfigMap
        verbs:
          - get
        only: settings
      - kinds:
          - Event
        verbs:
          - create
      - kinds:
          - LimitRange
        verbs:
          - delete
        only: managed
  admit:
    watches: []
    resyncsOn: []
    rights:
      - kinds:
          - Namespace
          - LimitRange
          - ResourceQuota
          - Node
        verbs:
          - list
          - watch
      - kinds:
          - Namespace
        verbs:
          - get
      - kinds:
          - ConfigMap
        verbs:
          - list
          - watch
        only: settings
  reserve:
    watches:
      - HelmRelease
    resyncsOn:
      - dev.knative.sources.ping
    rights:
      - kinds:
          - HelmRelease
        verbs:
          - get
          - list
      - kinds:
          - VirtualMachineClusterInstancetype
        verbs:
          - list
      - kinds:
          - ConfigMap
        verbs:
          - get
          - list
          - create
          - patch
          - delete
      - kinds:
          - Event
        verbs:
          - create
  dead-letter:
    watches: []
    resyncsOn: []
    rights: []
kinds:
  Namespace:
    kind: Namespace
    apiVersion: v1
    group: ''
    plural: namespaces
    namespaced: false
  Deployment:
    kind: Deployment
    apiVersion: apps/v1
    group: apps
    plural: deployments
    namespaced: true
  StatefulSet:
    kind: StatefulSet
    apiVersion: apps/v1
    group: apps
    plural: statefulsets
    namespaced: true
  DaemonSet:
    kind: DaemonSet
    apiVersion: apps/v1
    group: apps
    plural: daemonsets
    namespaced: true
  CronJob:
    kind: CronJob
    apiVersion: batch/v1
    group: batch
    plural: cronjobs
    namespaced: true
  Job:
    kind: Job
    apiVersion: batch/v1
    group: batch
    plural: jobs
    namespaced: true
  ReplicationController:
    kind: ReplicationController
    apiVersion: v1
    group: ''
    plural: replicationcontrollers
    namespaced: true
  ReplicaSet:
    kind: ReplicaSet
    apiVersion: apps/v1
    group: apps
    plural: replicasets
    namespaced: true
  Pod:
    kind: Pod
    apiVersion: v1
    group: ''
    plural: pods
    namespaced: true
  Event:
    kind: Event
    apiVersion: v1
    group: ''
    plural: events
    namespaced: true
  LimitRange:
    kind: LimitRange
    apiVersion: v1
    group: ''
    plural: limitranges
    namespaced: true
  Package:
    kind: Package
    apiVersion: cozystack.io/v1alpha1
    group: cozystack.io
    plural: packages
    namespaced: false
    source: cozystack
  PackageSource:
    kind: PackageSource
    apiVersion: cozystack.io/v1alpha1
    group: cozystack.io
    plural: packagesources
    namespaced: false
    source: cozystack
  HelmRelease:
    kind: HelmRelease
    apiVersion: helm.toolkit.fluxcd.io/v2
    group: helm.toolkit.fluxcd.io
    plural: helmreleases
    namespaced: true
    source: flux
  HorizontalPodAutoscaler:
    kind: HorizontalPodAutoscaler
    apiVersion: autoscaling/v2
    group: autoscaling
    plural: horizontalpodautoscalers
    namespaced: true
  VerticalPodAutoscaler:
    kind: VerticalPodAutoscaler
    apiVersion: autoscaling.k8s.io/v1
    group: autoscaling.k8s.io
    plural: verticalpodautoscalers
    namespaced: true
    versions:
      - v1
  Cluster.postgresql.cnpg.io:
    kind: Cluster
    apiVersion: postgresql.cnpg.io/
    group: postgresql.cnpg.io
    plural: clusters
    namespaced: true
    versions:
      - v1
  EtcdCluster.etcd-operator.cozystack.io:
    kind: EtcdCluster
    apiVersion: etcd-operator.cozystack.io/
    group: etcd-operator.cozystack.io
    plural: etcdclusters
    namespaced: true
    versions:
      - v1alpha2
      - v1alpha1
  EtcdMember.etcd-operator.cozystack.io:
    kind: EtcdMember
    apiVersion: etcd-operator.cozystack.io/
    group: etcd-operator.cozystack.io
    plural: etcdmembers
    namespaced: true
    versions:
      - v1alpha2
      - v1alpha1
  VirtualMachine.kubevirt.io:
    kind: VirtualMachine
    apiVersion: kubevirt.io/
    group: kubevirt.io
    plural: virtualmachines
    namespaced: true
    versions:
      - v1
  VirtualMachineInstance.kubevirt.io:
    kind: VirtualMachineInstance
    apiVersion: kubevirt.io/
    group: kubevirt.io
    plural: virtualmachineinstances
    namespaced: true
    versions:
      - v1
  KafkaNodePool.kafka.strimzi.io:
    kind: KafkaNodePool
    apiVersion: kafka.strimzi.io/
    group: kafka.strimzi.io
    plural: kafkanodepools
    namespaced: true
    versions:
      - v1
      - v1beta2
  KafkaMirrorMaker2.kafka.strimzi.io:
    kind: KafkaMirrorMaker2
    apiVersion: kafka.strimzi.io/
    group: kafka.strimzi.io
    plural: kafkamirrormaker2s
    namespaced: true
    versions:
      - v1
      - v1beta2
  KafkaConnect.kafka.strimzi.io:
    kind: KafkaConnect
    apiVersion: kafka.strimzi.io/
    group: kafka.strimzi.io
    plural: kafkaconnects
    namespaced: true
    versions:
      - v1
      - v1beta2
  StrimziPodSet.core.strimzi.io:
    kind: StrimziPodSet
    apiVersion: core.strimzi.io/
    group: core.strimzi.io
    plural: strimzipodsets
    namespaced: true
    versions:
      - v1
      - v1beta2
  Rollout.argoproj.io:
    kind: Rollout
    apiVersion: argoproj.io/
    group: argoproj.io
    plural: rollouts
    namespaced: true
    versions:
      - v1alpha1
  ScaledJob.keda.sh:
    kind: ScaledJob
    apiVersion: keda.sh/
    group: keda.sh
    plural: scaledjobs
    namespaced: true
    versions:
      - v1alpha1
  CloneSet.apps.kruise.io:
    kind: CloneSet
    apiVersion: apps.kruise.io/
    group: apps.kruise.io
    plural: clonesets
    namespaced: true
    versions:
      - v1beta1
      - v1alpha1
  StatefulSet.apps.kruise.io:
    kind: StatefulSet
    apiVersion: apps.kruise.io/
    group: apps.kruise.io
    plural: statefulsets
    namespaced: true
    versions:
      - v1beta1
      - v1alpha1
  DaemonSet.apps.kruise.io:
    kind: DaemonSet
    apiVersion: apps.kruise.io/
    group: apps.kruise.io
    plural: daemonsets
    namespaced: true
    versions:
      - v1beta1
      - v1alpha1
  BroadcastJob.apps.kruise.io:
    kind: BroadcastJob
    apiVersion: apps.kruise.io/
    group: apps.kruise.io
    plural: broadcastjobs
    namespaced: true
    versions:
      - v1beta1
      - v1alpha1
  ConfigMap:
    kind: ConfigMap
    apiVersion: v1
    group: ''
    plural: configmaps
    namespaced: true
  PodMetrics:
    kind: PodMetrics
    apiVersion: metrics.k8s.io/v1beta1
    group: metrics.k8s.io
    plural: pods
    namespaced: true
  Node:
    kind: Node
    apiVersion: v1
    group: ''
    plural: nodes
    namespaced: false
  ResourceQuota:
    kind: ResourceQuota
    apiVersion: v1
    group: ''
    plural: resourcequotas
    namespaced: true
  VirtualMachineClusterInstancetype:
    kind: VirtualMachineClusterInstancetype
    apiVersion: instancetype.kubevirt.io/v1beta1
    group: instancetype.kubevirt.io
    plural: virtualmachineclusterinstancetypes
    namespaced: false
