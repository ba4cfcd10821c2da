import { isLimitFree, type PodSpec } from '../pod.js';
import { mayCreatePods } from '../workload.js';
import { groupBy } from './group-by.js';
import type { PodSource } from './pod-source.js';
import { compareSubjects, type Subject, subjectKey } from './subject.js';

/** A workload and its living pods, under the name of the object that a person edits. */
export interface Family extends Subject {
  /** Absent for a standalone pod, and for pods that a custom resource owns. */
  readonly template: PodSource | undefined;
  readonly pods: readonly PodSource[];
  /** What it is judged by: the template, or else its pod with the most limit-free containers. */
  readonly model: PodSource;
}

/** Finished Jobs and ended Pods are left out: they have no cgroup and will get none. */
export function familiesOf(sources: readonly PodSource[]): Family[] {
  const byKey = new Map(sources.map((source) => [subjectKey(source), source]));
  const living = sources.filter((source) => source.ended === undefined && mayCreatePods(source));
  const members = living.map((source) => ({ source, head: headOf(source, byKey) }));
  return [...groupBy(members, ({ head }) => subjectKey(head)).values()]
    .map((group) => {
      const [{ head, source: first }] = group;
      const all = group.map(({ source }) => source);
      const templates = all.filter(({ kind }) => kind !== 'Pod');
      const template = templates.find(({ kind }) => kind === head.kind) ?? templates[0];
      const pods = all.filter(({ kind }) => kind === 'Pod');
      const model = template ?? pods.reduce((a, b) => (limitFreeCount(b.pod) > limitFreeCount(a.pod) ? b : a), first);
      return { namespace: head.namespace, kind: head.kind, name: head.name, template, pods, model };
    })
    .sort(compareSubjects);
}

export function limitFreeCount({ containers }: PodSpec): number {
  return containers.filter(isLimitFree).length;
}

/** What would replace a pod before any LimitRange: its template now, and the containers that a webhook added to it. */
export function successorOf({ template }: Family, { pod }: PodSource): PodSpec {
  if (template === undefined) return pod;
  const declared = new Map(template.pod.containers.map((container) => [container.name, container]));
  const known = new Set(pod.containers.map(({ name }) => name));
  const containers = [
    ...template.pod.containers.filter(({ name }) => !known.has(name)),
    ...pod.containers.map((container) => declared.get(container.name) ?? container),
  ];
  return { containers, resources: template.pod.resources };
}

function headOf(source: PodSource, byKey: ReadonlyMap<string, PodSource>): Subject {
  const { kind, namespace, controller, isMirror, templateHash } = source;
  if (kind === 'Job' && controller?.kind === 'CronJob') return { ...controller, namespace };
  if (kind !== 'Pod' || controller === undefined || isMirror) return source;

  const owner = { kind: controller.kind, name: controller.name, namespace };
  const found = byKey.get(subjectKey(owner));
  if (found !== undefined) {
    const above = found.controller;
    return above?.kind === 'CronJob' || (found.kind === 'ReplicaSet' && above && !mayCreatePods(found))
      ? { ...above, namespace }
      : owner;
  }
  // A dump often leaves ReplicaSets out. Their names are their Deployment's, plus the hash.
  const suffix = `-${templateHash}`;
  return owner.kind === 'ReplicaSet' && templateHash && owner.name.endsWith(suffix)
    ? { kind: 'Deployment', name: owner.name.slice(0, -suffix.length), namespace }
    : owner;
}
