# knative: a Knative Service for each function, fed by sources.
# deployment: one plain Deployment that runs "headroom watch", for clusters without Knative.
# auto: deployment where Helm can see that Knative is missing, and otherwise knative.
mode: auto

# Build it from the Dockerfile and push it to a registry of your own.
image:
  repository: kube-headroom
  # The chart's appVersion when empty.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Written to the ConfigMap kube-system/headroom-settings. See docs/reference.md.
settings:
  # 0 disables, and cleans up.
  limit: 32Gi
  request: 32Mi
  # Names or globs. The release's own namespace is always added.
  namespaces: []
  namespaceSelector: headroom.dev/system=true
  helmReleaseSelector: ''
  exclude: ['tenant-*']
  identity: headroom
  # Asks the API server, by dry-run pod creates, what policies make of the default. auto is on wherever confinement is.
  probe: auto
  # Other defaults for some namespaces; the first match wins. For example:
  #   - { namespaces: [rook-ceph, 'cozy-*'], limit: 128Gi, request: 64Mi }
  namespaceLimits: []
  # Names or globs. A target that is not here is only observed, so with an empty or null list all are.
  enforce: ['*']
  # Tokens of holds, lowerings such as '32Gi:16Gi', and UnsafeTalos. They can stay here once they have done their work.
  acknowledge: []
  # Memory requests to raise, as "headroom size -o values" prints them. New pods get them from the webhook. For example:
  #   - { namespace: kube-system, workload: DaemonSet/cilium, container: agent, request: 480Mi }
  requests: []

# For every container of Headroom's. A memory limit is required: it is what keeps the OOM handler away.
resources:
  requests: { cpu: 25m, memory: 96Mi }
  limits: { memory: 384Mi }

# For knative.source=apiserver. A function's optional APIs share one source, whose adapter crashes in a loop if any of them
# is missing. auto leaves an API out where Helm can see that; a bare "helm template" sees no cluster, and leaves it in.
sources:
  cozystack: { enabled: auto }
  flux: { enabled: auto }
  # The custom resources that a scan reads, of each operator that Helm sees.
  custom: { enabled: true }

knative:
  # apiserver: Knative's ApiServerSources, in a namespace that the chart makes for them, and PingSources.
  # watch: one ContainerSource that sends only what matters. It is for clusters whose tenants are very busy.
  source: apiserver
  # For source=apiserver. A Job that reconciles once after an install or a change, so that nothing waits for a ping.
  reconcileJob: true
  # One Service for scan, apply and cleanup: fewer pods, but one account with the rights of all three.
  combined: false
  # source=watch takes only a fixed period: every N minutes or hours, @hourly or @daily.
  resyncSchedule: '*/5 * * * *'
  # With source=apiserver scan and apply keep at least one pod. With source=watch only scan does, and only for monitoring.
  minScale: 0
  # More replicas are safe, but only one process can coalesce the scans of a namespace, and hears all news of it.
  maxScale: 1
  queueProxy: { memoryRequest: 32Mi, memoryLimit: 128Mi }

# Sends the events through a Broker instead of straight to the functions.
broker:
  enabled: false
  # The cluster's default class when empty.
  class: ''
  retry: 2
  # A Knative Destination. When empty, a Service that logs what could not be delivered.
  deadLetterSink: {}

# For the plain Deployments, the Jobs and the ContainerSource. Knative refuses these fields on its Services.
scheduling:
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []

# A ValidatingAdmissionPolicy that confines Headroom's accounts to its own keys and objects. Needs Kubernetes 1.30.
confinement:
  enabled: true

# A Job that removes every default after "helm uninstall".
cleanupOnUninstall: true

monitoring:
  # Both need the Prometheus operator's CRDs.
  podMonitor: false
  alerts: false
  # How long a namespace may be held or invalid before it alerts.
  unprotectedFor: 1h
  # How long a namespace may have pods without a memory limit, or above their request, before it alerts.
  uncoveredFor: 24h
  # Where your team reads Headroom's runbook. Every alert links to it.
  runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three objects, for the selectors of the operator and the sidecar.
  labels: {}

# Per-pod defaults and overcommit ratios. See docs/admission.md.
admit:
  enabled: true
  # webhook, or policy: a MutatingAdmissionPolicy, which needs no server and does defaults only.
  kind: webhook
  replicas: 2
  certificate:
    # When false, each replica makes a certificate of its own, and adds it to the webhook's caBundle.
    certManager: false
    # A self-signed Issuer when empty.
    issuerRef: {}
  # 0 is off.
  ratios:
    memoryRequestToLimitPercent: 0
    limitCPUToMemoryPercent: 0
    cpuRequestToLimitPercent: 0
    cpuRequestToRequestPercent: 0

# Kubelet reservations for annotated HelmReleases. See docs/reserve.md.
reserve:
  enabled: false
