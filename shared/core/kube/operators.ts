import { groupOf, knownKind } from './kinds.js';
import type { LocalObjectRef } from './owners.js';
import { isWorkloadKind } from './workload.js';

/** How each operator wants its pods replaced, by the API group of its resources. */
const WAYS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    'ceph.rook.io':
      'Set spec.resources on the CephCluster, and Rook restarts each daemon when Ceph can spare it. Ceph sizes its ' +
      'cache from these figures, so real ones serve better than the default.',
    'piraeus.io': 'Replace the satellites node by node, and wait until every DRBD resource is UpToDate in between.',
    'postgresql.cnpg.io':
      'Annotate the Cluster with kubectl.kubernetes.io/restartedAt, and CloudNativePG replaces the replicas first. ' +
      'The primary is recreated without a switchover, unless primaryUpdateMethod asks for one.',
    'kubevirt.io':
      'Live-migrate the virtual machine, which gives it a new pod. It runs in this pod, and stops with it.',
    'core.strimzi.io': 'Annotate the StrimziPodSet with strimzi.io/manual-rolling-update=true.',
    'etcd-operator.cozystack.io':
      'Replace one member at a time, and wait until it has rejoined. A member with storage.medium: Memory loses its data.',
    'k8s.mariadb.com': "Set the MariaDB's resources, and its operator replaces the replicas and then the primary.",
    'operator.victoriametrics.com': 'Set resources in the custom resource, and its operator goes one pod at a time.',
    'rabbitmq.com': 'Evict one pod at a time, and leave it its whole grace period, in which it waits for quorum.',
    'argoproj.io': "Set the Rollout's spec.restartAt, and Argo Rollouts evicts its pods within their budgets.",
  }),
);

/** A namesake of a built-in kind from another API group is one too. */
export function isCustomResource({ kind, apiVersion }: LocalObjectRef): boolean {
  return !isWorkloadKind(knownKind(kind, apiVersion) ?? '');
}

export function operatorsWay({ kind, name, apiVersion = '' }: LocalObjectRef): string {
  return (
    WAYS.get(groupOf(apiVersion)) ??
    `See the manual of the operator behind ${kind} ${name}: only it knows when a pod can be spared.`
  );
}
