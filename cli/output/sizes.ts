import { toBytes } from '../../shared/core/kube/pod-metrics.js';
import { parseQuantity } from '../../shared/core/kube/quantity.js';
import type { SizedContainer } from '../../shared/core/size/size.js';
import { isRaise } from '../../shared/core/size/entries.js';

export function workloadOf({ workload: { kind, name } }: SizedContainer): string {
  return `${kind}/${name}`;
}

/** In bytes. */
export function amountsOf({ request, peak }: SizedContainer): { request: number; peak: number } {
  return { request: toBytes(parseQuantity(request) ?? 0n), peak: toBytes(parseQuantity(peak) ?? 0n) };
}

/** For a container that is not skipped. */
export function verdictOn(container: SizedContainer): string {
  const { request, peak } = amountsOf(container);
  return isRaise(container) ? container.proposed : peak > request ? 'at its limit' : 'enough';
}
