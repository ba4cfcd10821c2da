import { hugePagesOf } from '../kube/node.js';
import { ceilDiv, formatQuantity, max, Mi, type Quantity } from '../kube/quantity.js';
import { inMebibytes, readMemory } from './amounts.js';
import { type Calculation, calculateReservation } from './calculate.js';
import type { LiveNode } from './check.js';
import { Fields, isAmount } from './fields.js';
import type { Problem } from './input.js';

/** What the kernel keeps of a node's nominal memory. */
export interface Overhead {
  readonly capacity: string;
  readonly nominal: string;
  /** A Node does not report its nominal memory. */
  readonly isNominalAssumed: boolean;
  readonly kernelOverhead: string;
  readonly percent: number;
}

/** The most that a kernel is taken to keep, where the nominal size is assumed. */
const MOST_PERCENT = 8n;

/** From the capacity, which already lacks the kernel's share. Huge pages take that share's place. */
export function calculateForNode({ capacity }: LiveNode, kubelet: unknown, disk?: unknown): Calculation {
  const spelled = (amount: Quantity | undefined): string | undefined => (amount ? formatQuantity(amount) : undefined);
  const calculation = calculateReservation({
    memory: spelled(capacity.memory),
    cpu: spelled(capacity.cpu),
    disk: disk ?? spelled(capacity['ephemeral-storage']),
    kubelet,
  });
  if (!calculation.ok || calculation.reservation.memory === undefined) return calculation;
  const { memory } = calculation.reservation;
  const allocatable = max(0n, memory.allocatable - hugePagesOf({ capacity }));
  const budget = { ...memory, kernel: memory.allocatable - allocatable, allocatable };
  return { ok: true, reservation: { ...calculation.reservation, memory: budget } };
}

export function measureOverhead(capacity: Quantity, nominalMemory: unknown): Overhead | Problem[] {
  const fields = new Fields();
  const given = fields.read('memory', nominalMemory, readMemory);
  if (isAmount(given) && given.value < capacity) {
    const message = `the node reports more, ${inMebibytes(capacity)}; give the size that it was bought or created with`;
    fields.refuse('memory', given.text, { reason: 'OutOfRange', message });
  }
  if (fields.problems.length > 0) return fields.problems;
  const nominal = isAmount(given) ? given.value : roundestAbove(capacity);
  return {
    capacity: inMebibytes(capacity),
    nominal: formatQuantity(nominal),
    isNominalAssumed: given === undefined,
    kernelOverhead: `${ceilDiv(nominal - capacity, Mi)}Mi`,
    percent: Number(((100 * Number(nominal - capacity)) / Number(nominal)).toFixed(1)),
  };
}

/** The multiple of the largest power of two that lies close enough above the capacity: 64Gi for 62.8Gi. */
function roundestAbove(capacity: Quantity): Quantity {
  let nominal = capacity;
  for (let step = Mi; ; step *= 2n) {
    const rounder = ceilDiv(capacity, step) * step;
    if (100n * (rounder - capacity) > MOST_PERCENT * rounder) return nominal;
    nominal = rounder;
  }
}
