/** A Kubernetes quantity, exactly, in billionths of its unit (a byte or a core): the finest step Kubernetes keeps. */
export type Quantity = bigint;

export const ONE: Quantity = 1_000_000_000n;
export const MILLI: Quantity = ONE / 1000n;
export const Ki: Quantity = 1024n * ONE;
export const Mi: Quantity = 1024n * Ki;
export const Gi: Quantity = 1024n * Mi;
export const MAX_INT64: Quantity = (2n ** 63n - 1n) * ONE;

const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const GRAMMAR = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]))?$/;
// Kubernetes trims the JSON text, in which these characters are escapes and so stay.
// eslint-disable-next-line no-control-regex
const NEVER_TRIMMED = /[\u0000-\u001f\u2028\u2029\ufeff]/;
/** Values saturate at this many digits, so that 1e999999999 costs no more than 1Gi. */
const MAX_DIGITS = 400;

/** Reads a quantity as the API server does; undefined where it would refuse. */
export function parseQuantity(text: string): Quantity | undefined {
  const trimmed = text.trim();
  const match = trimmed === '' || NEVER_TRIMMED.test(text) ? null : GRAMMAR.exec(trimmed);
  if (match === null) return undefined;
  const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] = match;
  if (exponent !== undefined && Math.abs(Number(exponent)) >= 2 ** 63) return undefined;

  const tens = 3 * DECIMAL_SUFFIXES.indexOf(decimal) + Number(exponent ?? 0) - fraction.length;
  const factor = 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? ''));
  const size = scaleDigits((whole + fraction).replace(/^0+/, ''), tens, factor);
  const capped = binary === undefined ? size : min(size, MAX_INT64);
  return sign === '-' ? -capped : capped;
}

/** digits x 10^tens x factor, rounded up. */
function scaleDigits(digits: string, tens: number, factor: bigint): bigint {
  if (digits === '') return 0n;
  if (digits.length + tens > MAX_DIGITS) return 10n ** BigInt(MAX_DIGITS);
  if (digits.length + tens < -MAX_DIGITS) return 1n;
  // Digits this far down can only decide the rounding, which one stand-in digit does as well.
  const head = digits.slice(0, 2 * MAX_DIGITS);
  const kept = /[1-9]/.test(digits.slice(head.length)) ? `${head}1` : head;
  const shift = tens + digits.length - kept.length;
  const value = BigInt(kept) * factor;
  return shift >= 0 ? value * 10n ** BigInt(shift) : ceilDiv(value, 10n ** BigInt(-shift));
}

/** The shortest exact spelling with a suffix: 32Gi, 1536Mi, 32G, 500m. */
export function formatQuantity(value: Quantity): string {
  if (value === 0n) return '0';
  const decimal = spell(value, 1000n, DECIMAL_SUFFIXES);
  // Binary spellings are capped when they are read back.
  if (value % Ki !== 0n || value > MAX_INT64 || value < -MAX_INT64) return decimal;
  const binary = spell(value / ONE, 1024n, BINARY_SUFFIXES);
  return binary.length <= decimal.length + 1 ? binary : decimal;
}

function spell(value: bigint, base: bigint, suffixes: readonly string[]): string {
  let rest = value;
  let step = 0;
  for (; rest % base === 0n && step < suffixes.length - 1; step++) rest /= base;
  return `${rest}${suffixes[step] ?? ''}`;
}

/** What the API server stores in a pod or a LimitRange: rounded away from zero to a whole 1m. */
export function roundAsStored(value: Quantity): Quantity {
  return value < 0n ? -roundAsStored(-value) : ceilDiv(value, MILLI) * MILLI;
}

/** For a dividend that is not negative. */
export function ceilDiv(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}

/** In whole Mi. A coarser figure, or one rounded down, could equal the request that it exceeds. */
export function formatUse(use: Quantity): string {
  return formatQuantity(ceilDiv(use, Mi) * Mi);
}

export function max(first: Quantity, ...others: readonly (Quantity | undefined)[]): Quantity {
  return others.reduce<Quantity>((best, next) => (next !== undefined && next > best ? next : best), first);
}

export function min(first: Quantity, ...others: readonly (Quantity | undefined)[]): Quantity {
  return others.reduce<Quantity>((best, next) => (next !== undefined && next < best ? next : best), first);
}

/** The quantity that a misspelt one such as 32GB or "512 mi" most likely meant. */
export function suggestQuantity(text: string): string | undefined {
  const [, number, letter] = /^(\d+(?:\.\d+)?) ?([kmgtpe])i?b?$/i.exec(text.trim()) ?? [];
  return letter === undefined ? undefined : `${number}${letter.toUpperCase()}i`;
}
