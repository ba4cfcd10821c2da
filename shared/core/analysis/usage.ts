import type { PodUsage } from '../kube/pod-metrics.js';
import { type ObjectRef, objectKey } from '../kube/object-ref.js';

/** A pod's measured containers; none where it was not measured. */
export type UsageOf = (pod: ObjectRef) => PodUsage['containers'];

/** Of two entries for one pod, the later counts. */
export function indexUsage(usage: readonly PodUsage[]): (pod: ObjectRef) => PodUsage | undefined {
  const byPod = new Map(usage.map((each) => [objectKey(each), each]));
  return (pod) => byPod.get(objectKey(pod));
}
