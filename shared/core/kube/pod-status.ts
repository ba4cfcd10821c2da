import type * as z from 'zod';
import { isLimitFree, type PodSpec } from './pod.js';
import { containerStatusFields, statusFields, statusLists } from './pod-fields.js';

export const podStatusSchema = statusFields
  .pick({ phase: true, qosClass: true })
  .extend(statusLists(containerStatusFields.pick({ name: true, resources: true })));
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
