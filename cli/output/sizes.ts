import { toBytes } from '../../shared/core/kube/pod-metrics.js';
import { parseQuantity } from '../../shared/core/kube/quantity.js';
import type { SizedContainer } from '../../shared/core/size/size.js';

export function workloadOf({ workload: { kind, name } }: SizedContainer): string {
  return `${kind}/${name}`;
}

/** In bytes. */
export function amountsOf({ request, peak }: SizedContainer): { request: number; peak: number } {
  return { request: toBytes(parseQuantity(request) ?? 0n), peak: toBytes(parseQuantity(peak) ?? 0n) };
}
