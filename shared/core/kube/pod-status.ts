import type * as z from 'zod';
import { isLimitFree, memoryRequestOf, type PodSpec, type Requests } from './pod.js';
import { containerStatusFields, statusFields, statusLists } from './pod-fields.js';
import { notedRequests } from './as-written.js';

export const podStatusSchema = statusFields
  .pick({ phase: true, qosClass: true })
  .extend(statusLists(containerStatusFields.pick({ name: true, resources: true, restartCount: true })));
export type PodStatus = z.infer<typeof podStatusSchema>;

/**
 * The pod as its kubelet runs it. A resize changes the spec at once, but while it is deferred or infeasible the status
 * still shows the container without its new limit. The same object where the two agree.
 */
export function asApplied(pod: PodSpec, status: PodStatus | undefined): PodSpec {
  if (status === undefined) return pod;
  const reported = [...status.initContainerStatuses, ...status.containerStatuses];
  const containers = pod.containers.map((container) => {
    // An init container cannot be resized.
    if (container.role === 'init' || isLimitFree(container) || container.limits.memory === 0n) return container;
    const applied = reported.find(({ name }) => name === container.name)?.resources;
    return applied === undefined || applied.limits.memory !== undefined ? container : { ...container, ...applied };
  });
  const resized = containers.some((container, index) => container !== pod.containers[index]);
  const result = resized ? { ...pod, containers } : pod;
  // A server that is rid of the fault behind `hasEmptyResources` says so in the class.
  const isFixed = pod.hasEmptyResources && status.qosClass !== undefined && status.qosClass !== 'BestEffort';
  return isFixed ? { ...result, hasEmptyResources: false } : result;
}

const statusesOf = (status: PodStatus | undefined): PodStatus['containerStatuses'] =>
  status ? [...status.initContainerStatuses, ...status.containerStatuses] : [];

/** The requests that the kubelet still has, where a resize has put higher ones in the spec. */
export function allocatedRequests({ containers }: PodSpec, status: PodStatus | undefined): Requests | undefined {
  const behind = statusesOf(status).flatMap(({ name, resources }) => {
    const own = containers.find((each) => each.name === name && each.role !== 'init');
    return own && resources && memoryRequestOf(resources) < memoryRequestOf(own)
      ? [[name, memoryRequestOf(resources)] as const]
      : [];
  });
  return behind.length === 0 ? undefined : new Map(behind);
}

/** The requests that containers were started with, where a rollout has raised those and they have not restarted since. */
export function startedRequests(
  { containers }: PodSpec,
  annotation: string | undefined,
  status: PodStatus | undefined,
): Requests | undefined {
  if (annotation === undefined) return undefined;
  const stale = notedRequests(annotation).flatMap(({ name, request, restarts }) => {
    const { restartCount = 0 } = statusesOf(status).find((each) => each.name === name) ?? {};
    const isBelow = containers.some((each) => each.name === name && memoryRequestOf(each) > request);
    return isBelow && restartCount <= restarts ? [[name, request] as const] : [];
  });
  return stale.length === 0 ? undefined : new Map(stale);
}
