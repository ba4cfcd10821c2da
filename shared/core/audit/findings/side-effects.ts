import { type Container, isLimitFree } from '../../pod.js';
import { formatQuantity, type Quantity } from '../../quantity.js';
import type { Defaults } from '../../settings.js';
import { type Autoscaler, scalesMemoryLimit } from '../autoscaler.js';
import { hasMemoryMax } from '../cgroup.js';
import { type Family, successorOf } from '../family.js';
import { formatBytes, toBytes, type UsageOf } from '../usage.js';
import { type Finding, finding } from './rules.js';

const NEAR_PERCENT = 80n;

/** What the default would change in a workload whose pods it lets through. */
export function sideEffects(family: Family, defaults: Defaults, usageOf: UsageOf): Finding[] {
  if (family.model.isMirror) return [];
  return [
    ...highUsage(family, defaults, usageOf),
    ...limitFreeIn(family).flatMap((container) => [
      ...largeHeap(family, container, defaults),
      ...downwardReads(family, container, defaults),
    ]),
    ...unsizedVolumes(family, defaults),
  ];
}

export function scaledDefaults(autoscaler: Autoscaler, target: Family, defaults: Defaults): Finding[] {
  const subject = { ...autoscaler.metadata, kind: 'VerticalPodAutoscaler' };
  // A VPA patches no init container.
  return limitFreeIn(target)
    .filter(({ name, role }) => role === 'app' && scalesMemoryLimit(autoscaler, name))
    .map(({ name, requests }) =>
      finding('vpa-scales-default', subject, {
        container: name,
        message:
          `VerticalPodAutoscaler ${subject.name} would scale the default limit of container ${name} in ` +
          `${target.kind} ${target.name}: ${describeScaling(defaults.limit, requests.memory ?? defaults.request)}.`,
        mend: "Set controlledValues: RequestsOnly in the container's policy, or give it a memory limit of its own.",
      }),
    );
}

function describeScaling(limit: Quantity, request: Quantity): string {
  if (request === 0n || request >= limit) return 'the limit becomes the recommendation itself, with no room above it';
  const ratio = Number((Number(limit) / Number(request)).toFixed(1));
  return `the limit becomes ${ratio} times the recommendation (${formatQuantity(limit)} to ${formatQuantity(request)})`;
}

function limitFreeIn({ model }: Family): Container[] {
  return model.pod.containers.filter(isLimitFree);
}

function highUsage(family: Family, { limit }: Defaults, usageOf: UsageOf): Finding[] {
  const peaks = new Map<string, { readonly pod: string; readonly memory: Quantity }>();
  for (const pod of family.pods) {
    for (const { name, memory } of usageOf(pod)) {
      if (memory * 100n < limit * NEAR_PERCENT || memory <= (peaks.get(name)?.memory ?? 0n)) continue;
      const container = successorOf(family, pod).containers.find((each) => each.name === name);
      if (container !== undefined && isLimitFree(container)) peaks.set(name, { pod: pod.name, memory });
    }
  }
  return [...peaks].map(([container, { pod, memory }]) =>
    finding('usage-near-default', family, {
      container,
      message:
        `Container ${container} of pod ${pod} uses ${formatBytes(toBytes(memory))}, ${(memory * 100n) / limit}% of the ` +
        `default limit of ${formatQuantity(limit)}. The kernel kills a container that outgrows its limit.`,
      mend: 'Give it a higher memory limit of its own, or raise --limit.',
    }),
  );
}

function largeHeap(family: Family, { name }: Container, { limit }: Defaults): Finding[] {
  // A JVM needs memory beside its heap, so a heap of exactly the limit is too large as well.
  return family.model.habits.heaps
    .filter(({ container, size }) => container === name && size >= limit)
    .map(({ size }) =>
      finding('heap-above-default', family, {
        container: name,
        message: `Container ${name} lets its JVM heap grow to ${formatQuantity(size)}, which does not fit the default limit of ${formatQuantity(limit)}.`,
        mend: 'Give it a memory limit of its own above the heap, or lower -Xmx.',
      }),
    );
}

function downwardReads(family: Family, { name, requests }: Container, { limit, request }: Defaults): Finding[] {
  const changes = family.model.habits.downwardReads
    .filter(({ container }) => container === name)
    .flatMap(({ resource, into }) => {
      if (resource === 'limits.memory')
        return `${into} would be ${formatQuantity(limit)}, whatever the size of the node`;
      // A request of its own is left as it is.
      const getsRequest = resource === 'requests.memory' && requests.memory === undefined && request > 0n;
      return getsRequest ? `${into} would be ${formatQuantity(request)} instead of 0` : [];
    });
  if (changes.length === 0) return [];
  return [
    finding('downward-api-memory', family, {
      container: name,
      message: `The memory settings of container ${name} are read through the Downward API: ${changes.join('; ')}.`,
      mend: 'Give it a memory limit and request of its own, or set the value directly.',
    }),
  ];
}

function unsizedVolumes(family: Family, { limit }: Defaults): Finding[] {
  const { pod, habits } = family.model;
  if (hasMemoryMax(pod) || limitFreeIn(family).length === 0) return [];
  return habits.unsizedVolumes.map((volume) =>
    finding('unsized-memory-volume', family, {
      message:
        `The memory-backed emptyDir ${volume} has no sizeLimit. It would be capped at the pod's total limit, and its ` +
        `files would count against the default limit of ${formatQuantity(limit)}.`,
      mend: 'Set its sizeLimit, and give the container that fills it a memory limit with room for it.',
    }),
  );
}
