// A running pod shows what admission gave it. Its successor starts again from what its author wrote.
import { DEFAULTED_ANNOTATION, RAISED_ANNOTATION, RAISED_IN_PLACE_ANNOTATION } from './identity.js';
import type { Defaults } from './defaults.js';
import type { ResourceList } from './objects.js';
import { type Container, type PodSpec, type Resources, withRequests } from './pod.js';
import { parseQuantity, type Quantity } from './quantity.js';
import type { Labels } from './selector.js';

export const LIMIT_RANGER_ANNOTATION = 'kubernetes.io/limit-ranger';
/** Such as "cpu, memory limit for init container setup". */
const MEMORY_CLAUSE = /\bmemory(?:, [^\s,;]+){0,16} (limit|request) for (?:init )?container ([^\s;]+)/g;
export const VPA_ANNOTATION = 'vpaUpdates';
/** Such as "container 0: cpu request, memory request, memory limit". */
const VPA_CLAUSE = /container (\d+): [^;]{0,400}memory limit/g;

/** The containers whose memory limit came from per-pod admission. */
export function defaultedContainers(annotations: Labels): string[] {
  return (annotations[DEFAULTED_ANNOTATION] ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter((name) => name !== '');
}

/** Takes back the memory values that LimitRanger and per-pod admission say they gave. */
export function asWritten(pod: PodSpec, annotations: Labels): PodSpec {
  const given = { limits: new Set(defaultedContainers(annotations)), requests: new Set<string>() };
  for (const [, side, name = ''] of (annotations[LIMIT_RANGER_ANNOTATION] ?? '').matchAll(MEMORY_CLAUSE))
    given[side === 'limit' ? 'limits' : 'requests'].add(name);
  if (given.limits.size + given.requests.size === 0) return pod;

  // A VPA that scaled a given limit wrote the request too, and would scale a successor's limit with it again.
  for (const [, index] of (annotations[VPA_ANNOTATION] ?? '').matchAll(VPA_CLAUSE)) {
    const name = pod.containers.filter(({ role }) => role === 'app')[Number(index)]?.name ?? '';
    if (given.limits.has(name)) given.requests.add(name);
  }
  return takeBack(pod, (container, side) => given[side].has(container.name));
}

/** Reads a note of raises, such as "app=32Mi,proxy=64Mi@2": each earlier request, and any count of restarts by then. */
export function notedRequests(note = ''): { name: string; request: Quantity; restarts: number }[] {
  return note.split(',').flatMap((entry) => {
    const [name = '', text = '', restarts] = entry.split(/[=@]/);
    const request = parseQuantity(text);
    return request === undefined ? [] : { name, request, restarts: Number(restarts) };
  });
}

/** Takes back the raises of admit and of a rollout. */
export function beforeRaises(pod: PodSpec, annotations: Labels): PodSpec {
  // admit came first, so its note wins.
  const earlier = [RAISED_IN_PLACE_ANNOTATION, RAISED_ANNOTATION]
    .flatMap((key) => notedRequests(annotations[key]))
    .filter(({ name }) => pod.containers.some((each) => each.name === name && 'memory' in each.requests));
  return withRequests(pod, new Map(earlier.map(({ name, request }) => [name, request])));
}

/** Each LimitRange overwrites LimitRanger's annotation, so one that speaks only of CPU may hide a memory default. */
export function mayHideDefaults(annotations: Labels): boolean {
  return annotations[LIMIT_RANGER_ANNOTATION]?.includes('memory') === false;
}

/**
 * Takes back what looks like one of these defaults. In a pod that LimitRanger is not known to have changed, the request
 * must match as well as the limit.
 */
export function withoutLookalikes(pod: PodSpec, defaults: readonly Defaults[], metLimitRanger: boolean): PodSpec {
  return takeBack(pod, ({ limits, requests }, side) =>
    defaults.some(
      ({ limit, request }) =>
        limits.memory === limit && (requests.memory === request || (side === 'limits' && metLimitRanger)),
    ),
  );
}

function takeBack(pod: PodSpec, wasGiven: (container: Container, side: keyof Resources) => boolean): PodSpec {
  const own = (container: Container, side: keyof Resources): ResourceList =>
    wasGiven(container, side)
      ? Object.fromEntries(Object.entries(container[side]).filter(([resource]) => resource !== 'memory'))
      : container[side];
  return {
    ...pod,
    containers: pod.containers.map((each) => ({
      ...each,
      limits: own(each, 'limits'),
      requests: own(each, 'requests'),
    })),
  };
}
