export interface KindInfo {
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Served only where something installed it; a 404 for its list means there are no objects. */
  readonly optional: boolean;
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

export const KINDS = {
  Namespace: builtIn('v1', 'namespaces', false),
  Node: builtIn('v1', 'nodes', false),
  ConfigMap: builtIn('v1', 'configmaps'),
  Event: builtIn('v1', 'events'),
  LimitRange: builtIn('v1', 'limitranges'),
  ResourceQuota: builtIn('v1', 'resourcequotas'),
  Pod: builtIn('v1', 'pods'),
  ReplicationController: builtIn('v1', 'replicationcontrollers'),
  Deployment: builtIn('apps/v1', 'deployments'),
  StatefulSet: builtIn('apps/v1', 'statefulsets'),
  DaemonSet: builtIn('apps/v1', 'daemonsets'),
  ReplicaSet: builtIn('apps/v1', 'replicasets'),
  Job: builtIn('batch/v1', 'jobs'),
  CronJob: builtIn('batch/v1', 'cronjobs'),
  Package: addOn('cozystack.io/v1alpha1', 'packages', false),
  PackageSource: addOn('cozystack.io/v1alpha1', 'packagesources', false),
  HelmRelease: addOn('helm.toolkit.fluxcd.io/v2', 'helmreleases'),
  VerticalPodAutoscaler: addOn('autoscaling.k8s.io/v1', 'verticalpodautoscalers'),
  PodMetrics: addOn('metrics.k8s.io/v1beta1', 'pods'),
  VirtualMachineClusterInstancetype: addOn(
    'instancetype.kubevirt.io/v1beta1',
    'virtualmachineclusterinstancetypes',
    false,
  ),
} as const;
export type Kind = keyof typeof KINDS;

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The resource as RBAC and kubectl name it: pods, deployments.apps. */
export function resourceOf(kind: Kind): string {
  const group = groupOf(KINDS[kind].apiVersion);
  return group === '' ? KINDS[kind].plural : `${KINDS[kind].plural}.${group}`;
}

function isKind(name: string): name is Kind {
  return Object.hasOwn(KINDS, name);
}

/** Undefined for a kind Headroom does not know, or a namesake from another API group. */
export function knownKind(name: string | undefined, apiVersion: string | undefined): Kind | undefined {
  if (name === undefined || !isKind(name)) return undefined;
  if (apiVersion === undefined) return name;
  const group = groupOf(apiVersion);
  return group === groupOf(KINDS[name].apiVersion) || (name === 'Event' && group === 'events.k8s.io')
    ? name
    : undefined;
}
