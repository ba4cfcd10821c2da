// What only the audit sees of things that take their size from a limit, or that the default leaves too small.
import type { Container } from '../../kube/pod.js';
import { formatQuantity, type Quantity } from '../../kube/quantity.js';
import { sizedGuest } from '../../protect/effects.js';
import type { Defaults } from '../../kube/defaults.js';
import type { JudgedPod, Lookups } from './judged-pod.js';
import { asWarning, type Finding, finding } from './rules.js';

/** A pod shows only the name of its runtime class, which may not give the handler away. */
export function hiddenGuest(
  { group, pod, limitFree, config }: JudgedPod,
  defaults: Defaults,
  lookups: Lookups,
): Finding[] {
  const { runtimeClass } = config;
  if (runtimeClass === undefined || sizedGuest(pod, runtimeClass, defaults).length > 0) return [];
  return sizedGuest(pod, lookups.handlerOf(runtimeClass), defaults).map(({ figures }) =>
    asWarning(
      finding('vm-sized-from-limit', group, {
        message: `The runtime class ${runtimeClass} sizes each pod's virtual machine from its memory limits: ${figures}.`,
        mend: `Set the memory that the guest needs as a limit on container ${limitFree.map(({ name }) => name).join(', ')}.`,
      }),
    ),
  );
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
