// Things that take their size from a container's limit, or that the default leaves too small.
import { aggregate, type Container, withMemoryDefaults } from '../../kube/pod.js';
import { formatQuantity, type Quantity } from '../../kube/quantity.js';
import type { Defaults } from '../../settings.js';
import { formatMemory } from '../usage.js';
import type { JudgedPod, Lookups } from './judged-pod.js';
import { type Finding, finding } from './rules.js';

/** Kata's handlers, and the hypervisors that they are often named after. */
const VM_HANDLER = /kata|firecracker|(^|-)(qemu|clh|fc)(-|$)/;

export function downwardReads({ group, limitFree, config }: JudgedPod, { limit, request }: Defaults): Finding[] {
  return limitFree.flatMap(({ name, requests }) => {
    const changes = config.downwardReads
      .filter(({ container }) => container === name)
      .flatMap(({ resource, into }) => {
        if (resource === 'limits.memory')
          return `${into} would be ${formatQuantity(limit)}, whatever the size of the node`;
        // A request of its own is left as it is.
        const getsRequest = resource === 'requests.memory' && requests.memory === undefined && request > 0n;
        return getsRequest ? `${into} would be ${formatQuantity(request)} instead of 0` : [];
      });
    if (changes.length === 0) return [];
    return finding('downward-api-memory', group, {
      container: name,
      message: `The memory settings of container ${name} are read through the Downward API: ${changes.join('; ')}.`,
      mend: 'Give it a memory limit and request of its own, or set the value directly.',
    });
  });
}

export function sizedGuest(
  { group, pod, limitFree, config }: JudgedPod,
  defaults: Defaults,
  lookups: Lookups,
): Finding[] {
  const { runtimeClass } = config;
  if (runtimeClass === undefined || pod.resources.limits.memory !== undefined) return [];
  if (!VM_HANDLER.test(lookups.handlerOf(runtimeClass) ?? runtimeClass)) return [];
  const guest = aggregate(withMemoryDefaults(pod, defaults).containers, 'limits', 'memory') ?? 0n;
  if (guest === aggregate(pod.containers, 'limits', 'memory')) return [];
  const memory = lookups.largestNode()?.capacity.memory;
  const onNode = memory === undefined ? '' : `, on a node of at most ${formatMemory(memory)}`;
  return [
    finding('vm-sized-from-limit', group, {
      message:
        `The runtime class ${runtimeClass} sizes each pod's virtual machine from its memory limits, which the ` +
        `default would bring to ${formatQuantity(guest)}${onNode}.`,
      mend: `Set the memory that the guest needs as a limit on container ${limitFree.map(({ name }) => name).join(', ')}.`,
    }),
  ];
}

/** A restore or a backup often handles as much data as the container that it serves. */
export function belowSibling({ group, pod, limitFree }: JudgedPod, { limit }: Defaults): Finding[] {
  const requested = ({ requests, limits }: Container): Quantity => requests.memory ?? limits.memory ?? 0n;
  const sibling = pod.containers.reduce((a, b) => (requested(b) > requested(a) ? b : a));
  if (requested(sibling) <= limit) return [];
  const request = formatQuantity(requested(sibling));
  // One that requests more than the default itself is a blocker.
  return limitFree
    .filter((container) => requested(container) <= limit)
    .map(({ name, role }) =>
      finding('default-below-sibling', group, {
        container: name,
        message:
          `${role === 'init' ? 'Init container' : 'Container'} ${name} would get the default limit of ` +
          `${formatQuantity(limit)} beside container ${sibling.name}, which requests ${request}.`,
        mend: `Give it a memory request and limit of its own, with a limit of ${request} if it handles the same data.`,
      }),
    );
}
