import type { ResourceList } from '../objects.js';
import type { PodSpec } from '../pod.js';
import type { Labels } from '../selector.js';
import type { Defaults } from '../settings.js';

export const LIMIT_RANGER_ANNOTATION = 'kubernetes.io/limit-ranger';
/** Such as "cpu, memory limit for init container setup". */
const MEMORY_CLAUSE = /\bmemory(?:, [^\s,;]+){0,16} (limit|request) for (?:init )?container ([^\s;]+)/g;

/** Takes back the memory values that LimitRanger says it gave. */
export function withoutInjectedMemory(pod: PodSpec, annotations: Labels): PodSpec {
  const clauses = [...(annotations[LIMIT_RANGER_ANNOTATION] ?? '').matchAll(MEMORY_CLAUSE)];
  const wasGiven = (side: string, container: string): boolean =>
    clauses.some(([, named, name]) => named === side && name === container);
  const containers = pod.containers.map((container) => ({
    ...container,
    limits: wasGiven('limit', container.name) ? withoutMemory(container.limits) : container.limits,
    requests: wasGiven('request', container.name) ? withoutMemory(container.requests) : container.requests,
  }));
  return { ...pod, containers };
}

/**
 * Takes back what looks like one of these defaults, since a second LimitRange overwrites LimitRanger's annotation.
 * In a pod that LimitRanger is not known to have changed, the request must match as well as the limit.
 */
export function withoutLookalikes(pod: PodSpec, defaults: readonly Defaults[], metLimitRanger: boolean): PodSpec {
  const containers = pod.containers.map((container) => {
    const given = defaults.find(({ limit }) => limit === container.limits.memory);
    const hasGivenRequest = container.requests.memory === given?.request;
    if (given === undefined || !(metLimitRanger || hasGivenRequest)) return container;
    const requests = hasGivenRequest ? withoutMemory(container.requests) : container.requests;
    return { ...container, limits: withoutMemory(container.limits), requests };
  });
  return { ...pod, containers };
}

function withoutMemory(resources: ResourceList): ResourceList {
  return Object.fromEntries(Object.entries(resources).filter(([resource]) => resource !== 'memory'));
}
