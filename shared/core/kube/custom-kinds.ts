// Where operators keep container resources. The paths were read from each CRD's schema; no operator was run.

/**
 * - `resources`: one block of requests and limits, for a container that the operator makes.
 * - `containers`: a list of containers that the operator adds, or lays over its own.
 * - `podPatch`: a pod spec that the operator lays over its own.
 * - `pod`: a whole pod spec.
 * - `guest`: a KubeVirt domain.
 */
export type Shape = 'resources' | 'containers' | 'podPatch' | 'pod' | 'guest';

export interface CustomKind {
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  /** Under `spec`. `*` is every item of a list or every value of a map. The main container's comes first. */
  readonly paths: readonly (readonly [path: string, shape: Shape])[];
  /** The versions to watch, where no built-in workload shows its pods beforehand and so a live scan lists it. */
  readonly scanned?: readonly string[];
  /** The paths that prove nothing: the operator may add a limit of its own, or the pods run in another namespace. */
  readonly unsure?: RegExp;
  readonly isClusterScoped?: boolean;
}

type Paths = CustomKind['paths'];
type Details = Pick<CustomKind, 'scanned' | 'unsure' | 'isClusterScoped'>;

const at = (shape: Shape, ...paths: string[]): Paths => paths.map((path) => [path, shape]);
const blocks = (...paths: string[]): Paths => at('resources', ...paths);
const under = (parents: string[], paths: Paths): Paths =>
  parents.flatMap((parent) => paths.map(([path, shape]) => [`${parent}.${path}`, shape] as const));

function kinds(group: string, names: string, paths: Paths, details: Details = {}): CustomKind[] {
  return names.split(' ').map((entry) => {
    const [kind = '', plural = `${kind.toLowerCase()}s`] = entry.split('/');
    return { group, kind, plural, paths, ...details };
  });
}

const MAIN = blocks('resources');
const WITH_SIDECARS = [...MAIN, ...at('containers', 'containers', 'initContainers')];
const UNSURE = { unsure: /^/ };
const CLUSTER_WIDE = { ...UNSURE, isClusterScoped: true };
const STRIMZI = { scanned: ['v1', 'v1beta2'] };
const KRUISE = { scanned: ['v1beta1', 'v1alpha1'] };
const VICTORIA = 'operator.victoriametrics.com';

/** A name is `Kind`, or `Kind/plural` where the plural is not made with an s. */
// prettier-ignore
export const CUSTOM_KINDS: readonly CustomKind[] = [
  kinds('postgresql.cnpg.io', 'Cluster', MAIN, { scanned: ['v1'] }),
  kinds('postgresql.cnpg.io', 'Pooler', at('podPatch', 'template.spec')),
  kinds('barmancloud.cnpg.io', 'ObjectStore', blocks('instanceSidecarConfiguration.resources')),
  kinds('etcd-operator.cozystack.io', 'EtcdCluster EtcdMember', MAIN, { scanned: ['v1alpha2', 'v1alpha1'] }),
  kinds('kubevirt.io', 'VirtualMachine', at('guest', 'template.spec.domain'), { scanned: ['v1'] }),
  kinds('kubevirt.io', 'VirtualMachineInstance', at('guest', 'domain'), { scanned: ['v1'] }),
  kinds('kubevirt.io', 'KubeVirt', blocks('configuration.supportContainerResources.*.resources'), UNSURE),
  kinds('cdi.kubevirt.io', 'CDI', blocks('config.podResourceRequirements'), CLUSTER_WIDE),
  kinds('kafka.strimzi.io', 'KafkaNodePool KafkaMirrorMaker2', MAIN, STRIMZI),
  kinds('kafka.strimzi.io', 'KafkaConnect', blocks('resources', 'build.resources'), STRIMZI),
  kinds('kafka.strimzi.io', 'KafkaBridge', MAIN),
  kinds('kafka.strimzi.io', 'Kafka', under(['kafka', 'zookeeper', 'entityOperator.topicOperator', 'entityOperator.userOperator', 'entityOperator.tlsSidecar', 'cruiseControl', 'cruiseControl.tlsSidecar', 'kafkaExporter', 'jmxTrans'], MAIN)),
  kinds('core.strimzi.io', 'StrimziPodSet', at('pod', 'pods.*.spec'), STRIMZI),
  kinds('monitoring.coreos.com', 'Prometheus/prometheuses', [...WITH_SIDECARS, ...blocks('thanos.resources')], { unsure: /ontainers/ }),
  kinds('monitoring.coreos.com', 'PrometheusAgent Alertmanager ThanosRuler', WITH_SIDECARS, { unsure: /ontainers/ }),
  kinds(VICTORIA, 'VMAgent VMAlert VMAlertmanager VMAuth', [...WITH_SIDECARS, ...blocks('configReloaderResources')]),
  kinds(VICTORIA, 'VMSingle', [...WITH_SIDECARS, ...blocks('vmBackup.resources')]),
  kinds(VICTORIA, 'VMAnomaly/vmanomalies VLAgent VLSingle VTSingle', WITH_SIDECARS),
  kinds(VICTORIA, 'VMCluster', [...under(['vmstorage', 'vminsert', 'vmselect', 'requestsLoadBalancer.spec'], WITH_SIDECARS), ...blocks('vmstorage.vmBackup.resources')]),
  kinds(VICTORIA, 'VLCluster', under(['vlstorage', 'vlinsert', 'vlselect', 'requestsLoadBalancer.spec'], WITH_SIDECARS)),
  kinds(VICTORIA, 'VTCluster', under(['storage', 'insert', 'select', 'requestsLoadBalancer.spec'], WITH_SIDECARS)),
  kinds('ceph.rook.io', 'CephCluster', blocks('resources.*', 'storage.nodes.*.resources', 'storage.storageClassDeviceSets.*.resources')),
  kinds('ceph.rook.io', 'CephFilesystem', blocks('metadataServer.resources')),
  kinds('ceph.rook.io', 'CephObjectStore', blocks('gateway.resources', 'gateway.opsLogSidecar.resources')),
  kinds('ceph.rook.io', 'CephNFS/cephnfses', blocks('server.resources', 'security.sssd.sidecar.resources')),
  kinds('ceph.rook.io', 'CephRBDMirror CephFilesystemMirror CephCOSIDriver CephNVMeOFGateway', MAIN),
  kinds('csi.ceph.io', 'Driver', blocks('controllerPlugin.resources.*', 'nodePlugin.resources.*')),
  kinds('piraeus.io', 'LinstorCluster', under(['controller', 'csiController', 'csiNode', 'highAvailabilityController', 'affinityController', 'nfsServer'], at('podPatch', 'podTemplate.spec')), CLUSTER_WIDE),
  kinds('piraeus.io', 'LinstorSatelliteConfiguration', at('podPatch', 'podTemplate.spec'), CLUSTER_WIDE),
  kinds('kamaji.clastix.io', 'TenantControlPlane', [...under(['controlPlane.deployment'], [...blocks('resources.*'), ...at('containers', 'additionalContainers', 'additionalInitContainers')]), ...blocks('addons.konnectivity.server.resources')]),
  kinds('k8s.mariadb.com', 'MariaDB', [...MAIN, ...at('containers', 'initContainers', 'sidecarContainers'), ...under(['galera.agent', 'galera.initContainer', 'replication.agent', 'replication.initContainer', 'galera.initJob', 'galera.recovery.job', 'metrics.exporter', 'bootstrapFrom.restoreJob'], MAIN)]),
  kinds('k8s.mariadb.com', 'MaxScale Backup PhysicalBackup Restore SqlJob', MAIN),
  kinds('rabbitmq.com', 'RabbitmqCluster', [...MAIN, ...at('podPatch', 'override.statefulSet.spec.template.spec')], { unsure: /override/ }),
  kinds('grafana.integreatly.org', 'Grafana', at('podPatch', 'deployment.spec.template.spec'), UNSURE),
  // A pod template counts only where another part names it.
  kinds('clickhouse.altinity.com', 'ClickHouseInstallation', at('podPatch', 'templates.podTemplates.*.spec'), UNSURE),
  kinds('clickhouse-keeper.altinity.com', 'ClickHouseKeeperInstallation', at('podPatch', 'templates.podTemplates.*.spec'), UNSURE),
  kinds('elasticsearch.k8s.elastic.co', 'Elasticsearch/elasticsearches', at('podPatch', 'nodeSets.*.podTemplate.spec')),
  kinds('kibana.k8s.elastic.co', 'Kibana', at('podPatch', 'podTemplate.spec')),
  kinds('apm.k8s.elastic.co', 'ApmServer', at('podPatch', 'podTemplate.spec')),
  kinds('logstash.k8s.elastic.co', 'Logstash/logstashes', at('podPatch', 'podTemplate.spec')),
  kinds('agent.k8s.elastic.co', 'Agent', under(['daemonSet', 'deployment', 'statefulSet'], at('podPatch', 'podTemplate.spec'))),
  kinds('beat.k8s.elastic.co', 'Beat', under(['daemonSet', 'deployment'], at('podPatch', 'podTemplate.spec'))),
  kinds('opentelemetry.io', 'OpenTelemetryCollector TargetAllocator', [...blocks('resources', 'targetAllocator.resources'), ...at('containers', 'initContainers', 'additionalContainers')]),
  kinds('opentelemetry.io', 'Instrumentation', [...blocks('java.resources'), ...under(['nodejs', 'python', 'dotnet', 'go', 'apacheHttpd', 'nginx'], blocks('resourceRequirements'))], UNSURE),
  // These two make built-in workloads, but none until a revision is started or a job is due.
  kinds('argoproj.io', 'Rollout', at('pod', 'template.spec'), { scanned: ['v1alpha1'] }),
  kinds('keda.sh', 'ScaledJob', at('pod', 'jobTargetRef.template.spec'), { scanned: ['v1alpha1'] }),
  kinds('apps.kruise.io', 'CloneSet StatefulSet DaemonSet BroadcastJob', at('pod', 'template.spec'), KRUISE),
  kinds('apps.kruise.io', 'UnitedDeployment AdvancedCronJob', at('pod', 'template.*.spec.template.spec')),
  kinds('apps.kruise.io', 'SidecarSet', at('containers', 'containers', 'initContainers'), CLUSTER_WIDE),
  kinds('serving.knative.dev', 'Service', at('pod', 'template.spec')),
].flat();
