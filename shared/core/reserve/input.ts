import * as z from 'zod';
import { quote } from '../base/errors.js';

export const OVERRIDES = [
  'systemReservedMemory',
  'kubeReservedMemory',
  'systemReservedCpu',
  'kubeReservedCpu',
  'evictionHardMemory',
  'evictionSoftMemory',
] as const;
export type Override = (typeof OVERRIDES)[number];

/** One kind of node, as it was written. The calculation checks every field, so that all faults are told together. */
export interface NodeInput {
  readonly memory?: unknown;
  readonly cpu?: unknown;
  readonly instanceType?: unknown;
  /** A map of overrides. */
  readonly kubelet?: unknown;
  readonly kernelOverhead?: unknown;
  /** The size of the disk that holds the kubelet's files. */
  readonly disk?: unknown;
}

export type ProblemReason =
  | 'Malformed'
  | 'UnknownField'
  | 'Zero'
  | 'OutOfRange'
  | 'HardNotBelowSoft'
  | 'MixedThresholds'
  | 'NothingLeft'
  | 'SizeUnknown'
  | 'UnknownInstanceType';

/** Why a value is refused. The message follows the field and its value, and ends with the fix. */
export interface Objection {
  readonly reason: ProblemReason;
  readonly message: string;
}

export interface Problem extends Objection {
  readonly group?: string;
  /** A dotted path, such as `kubelet.kubeReservedCpu`. */
  readonly field: string;
  readonly value: string;
}

export const scalarSchema = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
export const mapSchema = z.record(z.string(), z.unknown());

/** Templates leave a field empty or null to mean its default. */
export function isUnset(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** Any value as text. JSON alone would spell an infinity as null. */
export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : JSON.stringify(value ?? null);
}

export function problemAt(field: string, value: unknown, { reason, message }: Objection): Problem {
  return { field, value: textOf(value), reason, message };
}

export function notAMap(field: string, value: unknown, example: string): Problem {
  return problemAt(field, value, { reason: 'Malformed', message: `not a map; write it like ${example}` });
}

export function unknownFields(
  map: Readonly<Record<string, unknown>>,
  known: readonly string[],
  prefix = '',
): Problem[] {
  const objection: Objection = { reason: 'UnknownField', message: `no such field; there are ${known.join(', ')}` };
  return Object.entries(map)
    .filter(([key]) => !known.includes(key))
    .map(([key, value]) => problemAt(prefix + key, value, objection));
}

/** Always one line. */
export function describeReserveProblem({ group, field, value, message }: Problem): string {
  const where = group === undefined ? '' : `node group ${quote(group)}: `;
  return `${where}${/^[\w.-]{1,80}$/.test(field) ? field : quote(field)} is ${quote(value)}: ${message}`;
}

/** A refusal as JSON. */
export function rejectionOf(problems: readonly Problem[]): object {
  return { rejected: true, cause: problems.map(describeReserveProblem).join('\n'), problems };
}
