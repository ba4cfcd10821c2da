// The API server's admission, as far as histories need it. It shares no rule with the core.
import { defaultOf, gibibytes, ourLimitRange } from './facts.js';

/** The pod as LimitRanger leaves it. Each has one container. */
export function withLimitRanger(store, pod) {
  const ours = ourLimitRange(store, pod.metadata.namespace);
  const [container] = pod.spec.containers;
  if (ours === undefined || container.resources.limits?.memory) return pod;
  const [{ default: limits, defaultRequest }] = ours.spec.limits;
  const { requests } = container.resources;
  const set = `${requests?.memory ? '' : 'memory request for container app; '}memory limit for container app`;
  const annotations = { ...pod.metadata.annotations, 'kubernetes.io/limit-ranger': `LimitRanger plugin set: ${set}` };
  const resources = { requests: { ...defaultRequest, ...requests }, limits };
  return { ...pod, metadata: { ...pod.metadata, annotations }, spec: { containers: [{ ...container, resources }] } };
}

/** The same for a pod without a limit, or undefined where it is refused. */
export function admit(store, pod) {
  const ours = ourLimitRange(store, pod.metadata.namespace);
  const isRefused = ours && gibibytes(pod.spec.containers[0].resources.requests?.memory) > defaultOf(ours);
  return isRefused ? undefined : withLimitRanger(store, pod);
}

/** Whether a policy refuses this write of Headroom's. `refused` holds entries such as "LimitRange labelled". */
export function isRefused(refused, verb, kind, target) {
  const namespace = kind === 'Namespace' ? target.name : (target.namespace ?? target.metadata?.namespace);
  return (verb === 'create' || verb === 'patch') && refused.has(`${kind} ${namespace}`);
}
