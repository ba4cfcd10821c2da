import {
  ceilDiv,
  Ki,
  MAX_INT64,
  Mi,
  MILLI,
  ONE,
  parseQuantity,
  type Quantity,
  suggestQuantity,
} from '../kube/quantity.js';
import type { Objection } from './input.js';

/** A figure with its spelling: an override reaches the kubelet as it was written. */
export interface Amount {
  readonly text: string;
  /** Whole bytes, whole millicores, or a number of percent. */
  readonly value: Quantity;
  readonly isPercentage: boolean;
}

export type AmountReader = (text: string) => Amount | Objection;

const HUNDRED = 100n * ONE;
const MAX_LENGTH = 100;
const ZERO: Objection = { reason: 'Zero', message: 'it must be above zero; raise it or leave it out' };

const malformed = (message: string): Objection => ({ reason: 'Malformed', message });

export function isObjection(result: Amount | Objection): result is Objection {
  return 'reason' in result;
}

/** Rounds up to `step`, as Kubernetes does when it counts. */
function readQuantity(text: string, step: Quantity, fix: string): Amount | Objection {
  // Kubernetes reads a bare "Gi" as zero.
  const value = text.length <= MAX_LENGTH && /^[+-]?\.?\d/.test(text) ? parseQuantity(text) : undefined;
  if (value === undefined) return malformed(`not a Kubernetes quantity; ${fix}`);
  if (value < 0n) return malformed(`it cannot be negative; ${fix}`);
  if (value / step > MAX_INT64 / ONE)
    return { reason: 'OutOfRange', message: `more than Kubernetes can count; ${fix}` };
  return value === 0n ? ZERO : { text, value: ceilDiv(value, step) * step, isPercentage: false };
}

export function readMemory(text: string, examples = '512Mi, 8Gi or 1e9'): Amount | Objection {
  const suggestion = suggestQuantity(text);
  const fix = suggestion === undefined ? `write it like ${examples}` : `did you mean ${suggestion}?`;
  const amount = readQuantity(text, ONE, fix);
  const isSlip = !isObjection(amount) && /[mun]$/.test(text) && amount.value < Ki;
  return isSlip ? malformed(`"${text.slice(-1)}" stands for a fraction of a byte; ${fix}`) : amount;
}

export const readDisk: AmountReader = (text) =>
  lacksUnit(text) ? malformed('a bare number is bytes; add a unit such as Gi') : readMemory(text, '20Gi or 100G');

export const readCpu: AmountReader = (text) => readQuantity(text, MILLI, 'write it like 250m, 0.5 or 4');

export const readCpuOverride: AmountReader = (text) => {
  const amount = readCpu(text);
  if (isObjection(amount) || amount.value === parseQuantity(text)) return amount;
  return malformed(`finer than a millicore; write ${inMillicores(amount.value)}`);
};

/** A percentage of the node's memory, or an amount of it. */
export const readShare: AmountReader = (text) => {
  if (!text.endsWith('%')) return readMemory(text, '7% or 500Mi');
  const isNumber = text.length <= MAX_LENGTH && /^(\d+(\.\d*)?|\.\d+)%$/.test(text);
  const value = isNumber ? parseQuantity(text.slice(0, -1)) : undefined;
  if (value === undefined) return malformed('not a percentage; write it like 7% or 2.5%');
  if (value === 0n) return ZERO;
  if (value >= HUNDRED) return { reason: 'OutOfRange', message: 'a percentage must be below 100; lower it' };
  return { text, value, isPercentage: true };
};

/** Like a share, except that zero says there is none. */
export const readOverhead: AmountReader = (text) => {
  const share = readShare(text);
  if (share === ZERO) return { text, value: 0n, isPercentage: false };
  return lacksUnit(text) ? malformed('a bare number is bytes; add % or a unit such as Mi') : share;
};

/** A number of bytes so small that its unit was surely forgotten. */
export function lacksUnit(text: string): boolean {
  return /^[\d.]+$/.test(text) && (parseQuantity(text) ?? Mi) < Mi;
}

/** In whole bytes, rounded up. */
export function shareOf({ value, isPercentage }: Amount, memory: Quantity): Quantity {
  return isPercentage ? ceilDiv(memory * value, HUNDRED * ONE) * ONE : value;
}

/** Rounded down, so that nobody is promised more than there is. */
export function inMebibytes(value: Quantity): string {
  return `${value / Mi}Mi`;
}

export function inMillicores(value: Quantity): string {
  return `${value / MILLI}m`;
}
