import { type LocalObjectRef, Owners } from '../kube/owners.js';
import { isLimitFree, type PodSpec } from '../kube/pod.js';
import { mayCreatePods } from '../kube/workload.js';
import { groupBy } from '../base/group-by.js';
import type { PodSource } from './pod-source.js';
import { compareObjects, type ObjectRef, objectKey } from '../kube/object-ref.js';

/** A workload and its living pods, under the name of the object that a person edits. */
export interface WorkloadGroup extends ObjectRef {
  /** Absent for a standalone pod, and for pods that a custom resource owns. */
  readonly template: PodSource | undefined;
  readonly pods: readonly PodSource[];
  /** What it is judged by: the template, or else its pod with the most limit-free containers. */
  readonly model: PodSource;
  readonly topOwner: LocalObjectRef;
  /** The other templates of a custom resource that has several. */
  readonly others: readonly PodSource[];
}

/** Finished Jobs and ended Pods are left out: they have no cgroup and will get none. */
export function groupWorkloads(sources: readonly PodSource[]): WorkloadGroup[] {
  const owners = new Map<string, Owners>();
  for (const source of sources) {
    if (!owners.has(source.namespace)) owners.set(source.namespace, new Owners());
    owners.get(source.namespace)?.add(source);
  }
  const living = sources.filter((source) => source.ended === undefined && mayCreatePods(source));
  const owned = living.map((source) => {
    const { namespace } = source;
    return { source, head: { namespace, ...(owners.get(namespace)?.workloadOf(source) ?? source) } };
  });
  const groups = [...groupBy(owned, ({ head }) => objectKey(head)).values()].map((members): WorkloadGroup => {
    const [{ head, source: first }] = members;
    const all = members.map(({ source }) => source);
    const templates = all.filter(({ kind }) => kind !== 'Pod');
    const pods = all.filter(({ kind }) => kind === 'Pod');
    const described = templates.filter(({ path }) => path !== undefined);
    const others = described.length > 1 ? described : [];
    // Nothing says which of several templates a pod came from.
    const template = others.length > 0 ? undefined : (templates.find(({ kind }) => kind === head.kind) ?? templates[0]);
    const model = template ?? mostLimitFree(pods) ?? mostLimitFree(others) ?? first;
    const topOwner = owners.get(head.namespace)?.topOwnerOf(model) ?? head;
    return { namespace: head.namespace, kind: head.kind, name: head.name, template, pods, model, topOwner, others };
  });
  // A custom resource that has made its workload is judged through that.
  const above = groups.filter((each) => each.topOwner.kind !== each.kind);
  const makers = new Set(above.map(({ namespace, topOwner }) => objectKey({ ...topOwner, namespace })));
  return groups.filter((each) => each.model.path === undefined || !makers.has(objectKey(each))).sort(compareObjects);
}

function mostLimitFree(sources: readonly PodSource[]): PodSource | undefined {
  return sources.reduce<PodSource | undefined>(
    (a, b) => (a === undefined || limitFreeCount(b.pod) > limitFreeCount(a.pod) ? b : a),
    undefined,
  );
}

export function limitFreeCount({ containers }: PodSpec): number {
  return containers.filter(isLimitFree).length;
}

/** What would replace a pod before any LimitRange: its template now, and the containers that a webhook added to it. */
export function successorOf({ template }: WorkloadGroup, { pod }: PodSource): PodSpec {
  if (template === undefined) return pod;
  const declared = new Map(template.pod.containers.map((container) => [container.name, container]));
  const known = new Set(pod.containers.map(({ name }) => name));
  const containers = [
    ...template.pod.containers.filter(({ name }) => !known.has(name)),
    ...pod.containers.map((container) => declared.get(container.name) ?? container),
  ];
  return { ...template.pod, containers };
}
