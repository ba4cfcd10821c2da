// The ways in which a default harms a pod that the API server admits. scan, admit and the audit all go by this list.
import { largest } from '../kube/heap.js';
import type { MemoryConfig } from '../kube/memory-config.js';
import { aggregate, type Container, isLimitFree, type PodSpec, withMemoryDefaults } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Defaults } from '../kube/defaults.js';
import type { Blocker } from './blockers.js';

export type Effect = Pick<Blocker, 'reason' | 'container' | 'figures'>;

/** Kata's handlers, and the hypervisors that they are often named after. */
const VM_RUNTIME = /kata|firecracker|(^|-)(qemu|clh|fc)(-|$)/;

/** `pod` is as its author wrote it. */
export function harmfulEffects(pod: PodSpec, config: MemoryConfig | undefined, defaults: Defaults): Effect[] {
  if (config === undefined) return [];
  const rules = [largeHeap, largeVolumes, readsDefault];
  return [
    ...pod.containers
      .filter(isLimitFree)
      .flatMap((each) =>
        rules.flatMap((rule) => rule(each, config, defaults).map((effect) => ({ ...effect, container: each.name }))),
      ),
    ...sizedGuest(pod, config.runtimeClass, defaults),
  ];
}

const limitOf = ({ limit }: Defaults): string => `the default limit is ${formatQuantity(limit)}`;

function largeHeap({ name }: Container, { heaps, heapSettings = [] }: MemoryConfig, defaults: Defaults): Effect[] {
  const all = [
    ...heaps.map(({ container, size }) => ({ container, flag: '-Xmx' as const, amount: size })),
    ...heapSettings,
  ];
  const heap = largest(all.filter(({ container, flag }) => container === name && flag !== '-XX:MaxRAMPercentage'));
  // A runtime needs memory beside its heap, so a heap of exactly the limit is too large as well.
  if (heap === undefined || heap.amount < defaults.limit) return [];
  return [
    { reason: 'HeapAboveDefault', figures: `${heap.flag} allows ${formatQuantity(heap.amount)}; ${limitOf(defaults)}` },
  ];
}

/** Files count against the container that writes them, so its limit cuts the volumes however large the pod's is. */
function largeVolumes({ name }: Container, { sizedVolumes = [] }: MemoryConfig, defaults: Defaults): Effect[] {
  const volumes = sizedVolumes.filter(({ writers }) => writers.includes(name));
  const total = volumes.reduce((sum, { size }) => sum + size, 0n);
  if (total < defaults.limit) return [];
  const names = volumes.map((volume) => volume.name).join(', ');
  return [
    { reason: 'MemoryVolumeAboveDefault', figures: `${names} may hold ${formatQuantity(total)}; ${limitOf(defaults)}` },
  ];
}

function readsDefault({ name, requests }: Container, config: MemoryConfig, { limit, request }: Defaults): Effect[] {
  const changes = config.downwardReads
    .filter(({ container }) => container === name)
    .flatMap(({ resource, into }) => {
      // GOMEMLIMIT read the node's allocatable memory before, which bound it no more than the default does.
      if (resource === 'limits.memory') return into === 'GOMEMLIMIT' ? [] : `${into} would be ${formatQuantity(limit)}`;
      const getsRequest = resource === 'requests.memory' && requests.memory === undefined && request > 0n;
      return getsRequest ? `${into} would be ${formatQuantity(request)} instead of 0` : [];
    });
  return changes.length === 0 ? [] : [{ reason: 'ReadsDefault', figures: changes.slice(0, 3).join('; ') }];
}

/** `runtime` is the name of the pod's runtime class, or of that class's handler. */
export function sizedGuest(pod: PodSpec, runtime: string | undefined, defaults: Defaults): Effect[] {
  if (!VM_RUNTIME.test(runtime ?? '') || pod.resources.limits.memory !== undefined) return [];
  const guest = aggregate(withMemoryDefaults(pod, defaults).containers, 'limits', 'memory') ?? 0n;
  if (guest === aggregate(pod.containers, 'limits', 'memory')) return [];
  return [{ reason: 'GuestSizedFromLimit', figures: `the runtime ${runtime} would give it ${formatQuantity(guest)}` }];
}
