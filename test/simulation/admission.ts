// The API server's admission, as far as histories need it. It shares no rule with the core.
import { defaultOf, gibibytes, ourLimitRange } from './facts.js';

/** The pod as LimitRanger leaves it, or undefined where it is refused. Each has one container, without a limit. */
export function admit(store, pod) {
  const ours = ourLimitRange(store, pod.metadata.namespace);
  if (ours === undefined) return pod;
  const [container] = pod.spec.containers;
  if (gibibytes(container.resources.requests.memory) > defaultOf(ours)) return undefined;
  const resources = { ...container.resources, limits: ours.spec.limits[0].default };
  const annotations = { 'kubernetes.io/limit-ranger': 'LimitRanger plugin set: memory limit for container app' };
  return { ...pod, metadata: { ...pod.metadata, annotations }, spec: { containers: [{ ...container, resources }] } };
}

/** Whether a policy refuses this write of Headroom's. `refused` holds entries such as "LimitRange labelled". */
export function isRefused(refused, verb, kind, target) {
  const namespace = kind === 'Namespace' ? target.name : (target.namespace ?? target.metadata?.namespace);
  return (verb === 'create' || verb === 'patch') && refused.has(`${kind} ${namespace}`);
}
