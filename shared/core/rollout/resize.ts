import type { Container, PodSpec } from '../kube/pod.js';

const amountsOf = ({ name, requests, limits }: Container): string[] =>
  Object.entries({ requests, limits }).flatMap(([field, list]) =>
    Object.entries(list).flatMap(([resource, amount]) =>
      resource === 'memory' ? [] : `${name} ${field} ${resource} ${amount}`,
    ),
  );

/** A resize takes every LimitRange's defaults, and a CPU limit would throttle the pod, or restart it. */
export function changesOnlyMemory(before: PodSpec, after: PodSpec): boolean {
  const known = new Set(before.containers.flatMap(amountsOf));
  return after.containers.flatMap(amountsOf).every((each) => known.has(each));
}
