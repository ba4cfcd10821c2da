// Whose limit was reached. When the memory for pods runs out, the API shows the same as for a container at its own limit.
import { workingSetOf } from '../kube/exposure.js';
import { formatMemory, type PodUsage } from '../kube/pod-metrics.js';
import { isLimitFree } from '../kube/pod.js';
import { formatQuantity, max, ONE, type Quantity } from '../kube/quantity.js';
import type { ClusterIndex, Placed } from './cluster-index.js';
import type { Kill } from './kill.js';
import { isNear, type KillRecord, type RecordOf, SLACK } from './record.js';

/** What a kill is judged against. */
export interface Scene {
  readonly cluster: ClusterIndex;
  readonly measure: (pod: Placed) => PodUsage | undefined;
  readonly killsOn: (node: string) => readonly KillRecord[];
}

export interface Cause {
  readonly cause: Kill['cause'];
  readonly why: string;
  readonly isDefault?: boolean;
}

/** Shares of a limit, and of a node's memory, in percent. */
const [NEAR_LIMIT, FAR_FROM_LIMIT] = [80n, 25n];
const [FULL_NODE, ROOMY_NODE] = [85n, 50n];

export function causeOf(record: RecordOf<'oom-killed'>, scene: Scene): Cause {
  const { pod, node, termination, nodeRanOut } = record;
  const { limit, isDefault } = pod ? limitOf(pod, termination.container, scene.cluster) : {};
  const { allocatable, capacity } = scene.cluster.node(node) ?? {};
  const room = allocatable?.memory ?? capacity?.memory;
  if (nodeRanOut)
    return { cause: 'node', why: 'The whole node ran out of memory at about that time, as an Event of the node says.' };
  if (!limit) return { cause: 'node', why: 'It has no limit, so the node ran out of memory.' };
  const which = `${isDefault ? 'the default' : 'its own'} limit of ${formatQuantity(limit)}`;
  if (room !== undefined && limit > room)
    return {
      cause: 'node',
      why: `The node ran out of memory: it offers pods ${formatMemory(room)}, less than ${which}.`,
    };
  return { ...weigh(record, scene, { limit, room, which, isDefault }), isDefault };
}

interface Bounds {
  readonly limit: Quantity;
  readonly room: Quantity | undefined;
  readonly which: string;
  readonly isDefault: boolean | undefined;
}

function weigh(record: RecordOf<'oom-killed'>, scene: Scene, { limit, room, which, isDefault }: Bounds): Cause {
  const byNode = (sign: string): Cause => ({ cause: 'node', why: `The node most likely ran out of memory: ${sign}.` });
  const byLimit = (sign: string): Cause => ({ cause: 'limit', why: `It most likely reached ${which}: ${sign}.` });
  const use = highestUse(record, scene);
  const share = use && (100n * use) / limit;
  if (use && share >= NEAR_LIMIT) return byLimit(`it was measured at ${formatMemory(use)}`);
  const other = otherVictim(record, scene);
  if (other !== undefined) return byNode(`${other.namespace}/${other.name} was killed there at the same time`);

  const load = room ? loadOf(record.node, room, scene) : undefined;
  const isFar = use > 0n && share < FAR_FROM_LIMIT;
  if (isFar && (isDefault || (load ?? 0n) >= FULL_NODE))
    return byNode(`it was measured at only ${formatMemory(use)}, against ${which}`);
  if (!isDefault && load !== undefined && load < ROOMY_NODE)
    return byLimit(`the pods there now use only ${load}% of the node`);
  const hint = isDefault ? ' Under a limit so large, it is far more often the node.' : '';
  return {
    cause: 'unknown',
    why: `It is not known whether it reached ${which}, or the node ran out of memory.${hint}`,
  };
}

/** Now, or at any time in its history. Zero where it is not measured. */
function highestUse(
  { pod, namespace, name, termination: { container } }: RecordOf<'oom-killed'>,
  scene: Scene,
): Quantity {
  const now = pod && scene.measure(pod)?.containers.find((each) => each.name === container)?.memory;
  const peak = scene.cluster.input.peaks?.find(
    (each) => each.namespace === namespace && each.pod === name && each.container === container,
  );
  return max(BigInt(peak?.peakBytes ?? 0) * ONE, now);
}

/**
 * Replicas that get the same load reach their own limits together, so only another workload counts. Talos's victims do
 * not, since its handler also fires when a pod thrashes at its own limit.
 */
function otherVictim({ node, time, namespace, name }: KillRecord, { cluster, killsOn }: Scene): KillRecord | undefined {
  const workloadOf = (pod: Pick<KillRecord, 'namespace' | 'name'>): string =>
    `${pod.namespace}/${cluster.ownersOf(pod.namespace, pod.name).workload.name}`;
  if (time === undefined || node === '') return undefined;
  return killsOn(node).find(
    (each) =>
      !['log', 'sigkill'].includes(each.trace) &&
      each.time !== undefined &&
      isNear(each.time, time, SLACK) &&
      each.name !== '' &&
      workloadOf(each) !== workloadOf({ namespace, name }),
  );
}

/** In percent. Undefined where no pod there is measured. */
function loadOf(node: string, room: Quantity, { cluster, measure }: Scene): bigint | undefined {
  const measured = cluster.podsOn(node).flatMap((pod) => measure(pod) ?? []);
  return measured.length === 0
    ? undefined
    : (100n * measured.reduce((sum, each) => sum + workingSetOf(each), 0n)) / room;
}

/** The limit that binds a container, and whether it is the default. */
function limitOf(
  pod: Placed,
  name: string,
  cluster: ClusterIndex,
): { limit: Quantity | undefined; isDefault: boolean } {
  const spec = cluster.specOf(pod);
  const own = spec.containers.find((each) => each.name === name)?.limits.memory;
  const written = pod.pod.containers.find((each) => each.name === name);
  return {
    limit: own || spec.resources.limits.memory,
    isDefault: Boolean(own) && written !== undefined && isLimitFree(written),
  };
}
