import { CUSTOM_KINDS, type CustomKind } from './custom-kinds.js';

export interface KindInfo {
  /** For a custom kind this names the group alone, since discovery says which version is served. */
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Served only where something installed it; a 404 for its list means there are no objects. */
  readonly optional: boolean;
  /** The chart's `sources` value that says whether an optional API is there to be watched. */
  readonly source?: 'cozystack' | 'flux';
}

const builtIn = (apiVersion: string, plural: string, namespaced = true): KindInfo => ({
  apiVersion,
  plural,
  namespaced,
  optional: false,
});
const addOn = (apiVersion: string, plural: string, namespaced = true): KindInfo => ({
  apiVersion,
  plural,
  namespaced,
  optional: true,
});

const NAMED_KINDS = {
  Namespace: builtIn('v1', 'namespaces', false),
  Node: builtIn('v1', 'nodes', false),
  ConfigMap: builtIn('v1', 'configmaps'),
  Event: builtIn('v1', 'events'),
  LimitRange: builtIn('v1', 'limitranges'),
  ResourceQuota: builtIn('v1', 'resourcequotas'),
  PersistentVolumeClaim: builtIn('v1', 'persistentvolumeclaims'),
  Pod: builtIn('v1', 'pods'),
  Service: builtIn('v1', 'services'),
  ReplicationController: builtIn('v1', 'replicationcontrollers'),
  Deployment: builtIn('apps/v1', 'deployments'),
  StatefulSet: builtIn('apps/v1', 'statefulsets'),
  DaemonSet: builtIn('apps/v1', 'daemonsets'),
  ReplicaSet: builtIn('apps/v1', 'replicasets'),
  Job: builtIn('batch/v1', 'jobs'),
  CronJob: builtIn('batch/v1', 'cronjobs'),
  HorizontalPodAutoscaler: builtIn('autoscaling/v2', 'horizontalpodautoscalers'),
  PodDisruptionBudget: builtIn('policy/v1', 'poddisruptionbudgets'),
  Lease: builtIn('coordination.k8s.io/v1', 'leases'),
  SelfSubjectAccessReview: builtIn('authorization.k8s.io/v1', 'selfsubjectaccessreviews', false),
  Package: { ...addOn('cozystack.io/v1alpha1', 'packages', false), source: 'cozystack' },
  PackageSource: { ...addOn('cozystack.io/v1alpha1', 'packagesources', false), source: 'cozystack' },
  HelmRelease: { ...addOn('helm.toolkit.fluxcd.io/v2', 'helmreleases'), source: 'flux' },
  VerticalPodAutoscaler: addOn('autoscaling.k8s.io/v1', 'verticalpodautoscalers'),
  PodMetrics: addOn('metrics.k8s.io/v1beta1', 'pods'),
  RuntimeClass: addOn('node.k8s.io/v1', 'runtimeclasses', false),
  MutatingWebhookConfiguration: addOn('admissionregistration.k8s.io/v1', 'mutatingwebhookconfigurations', false),
  MutatingAdmissionPolicy: addOn('admissionregistration.k8s.io/v1', 'mutatingadmissionpolicies', false),
  MutatingAdmissionPolicyBinding: addOn('admissionregistration.k8s.io/v1', 'mutatingadmissionpolicybindings', false),
  // The same two kinds, where Kubernetes 1.34 and 1.35 serve them.
  BetaMutatingAdmissionPolicy: addOn('admissionregistration.k8s.io/v1beta1', 'mutatingadmissionpolicies', false),
  BetaMutatingAdmissionPolicyBinding: addOn(
    'admissionregistration.k8s.io/v1beta1',
    'mutatingadmissionpolicybindings',
    false,
  ),
  VirtualMachineClusterInstancetype: addOn(
    'instancetype.kubevirt.io/v1beta1',
    'virtualmachineclusterinstancetypes',
    false,
  ),
} as const satisfies Record<string, KindInfo>;
/** Written `Kind.group`, since some share their name with a built-in kind. */
export type CustomKindName = `${string}.${string}`;
export type Kind = keyof typeof NAMED_KINDS | CustomKindName;

export const CUSTOM: ReadonlyMap<CustomKindName, CustomKind> = new Map(
  CUSTOM_KINDS.map((each) => [`${each.kind}.${each.group}`, each]),
);

export const KINDS: Readonly<Record<keyof typeof NAMED_KINDS, KindInfo>> = NAMED_KINDS;

export function isCustom(kind: string): kind is CustomKindName {
  return kind.includes('.');
}

export function infoOf(kind: Kind): KindInfo {
  if (!isCustom(kind)) return KINDS[kind];
  const custom = CUSTOM.get(kind);
  if (custom === undefined) throw new TypeError(`${kind} is not among the custom kinds`);
  return addOn(`${custom.group}/`, custom.plural, !custom.isClusterScoped);
}

/** As an object's `kind` field has it. */
export function nameOf(kind: Kind): string {
  return kind.split('.', 1)[0] ?? kind;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The resource as RBAC and kubectl name it: pods, deployments.apps. */
export function resourceOf(kind: Kind): string {
  const { apiVersion, plural } = infoOf(kind);
  return [plural, groupOf(apiVersion)].filter(Boolean).join('.');
}

function isNamedKind(name: string): name is keyof typeof NAMED_KINDS {
  return Object.hasOwn(KINDS, name);
}

/** Undefined for a kind Headroom does not know, or a namesake from another API group. */
export function knownKind(name: string | undefined, apiVersion: string | undefined): Kind | undefined {
  const custom: CustomKindName = `${name}.${groupOf(apiVersion ?? '')}`;
  if (CUSTOM.has(custom)) return custom;
  if (name === undefined || !isNamedKind(name)) return undefined;
  if (apiVersion === undefined) return name;
  const group = groupOf(apiVersion);
  return group === groupOf(KINDS[name].apiVersion) || (name === 'Event' && group === 'events.k8s.io')
    ? name
    : undefined;
}
