import * as z from 'zod';
import { InputError, quote } from '../base/errors.js';
import { isRecord, parseWith } from '../base/json.js';

/** OpenShift's ClusterResourceOverride percentages. Zero is off. */
export interface Ratios {
  readonly memoryRequestToLimitPercent: number;
  /** 100 is one core for each Gi. */
  readonly limitCPUToMemoryPercent: number;
  readonly cpuRequestToLimitPercent: number;
  readonly cpuRequestToRequestPercent: number;
}

export const NO_RATIOS: Ratios = {
  memoryRequestToLimitPercent: 0,
  limitCPUToMemoryPercent: 0,
  cpuRequestToLimitPercent: 0,
  cpuRequestToRequestPercent: 0,
};

export interface RatioDefinition {
  readonly name: keyof Ratios;
  /** Without its dashes. */
  readonly flag: string;
  readonly maximum: number;
  readonly meaning: string;
}

export const RATIOS: readonly RatioDefinition[] = [
  {
    name: 'memoryRequestToLimitPercent',
    flag: 'memory-request-to-limit-percent',
    maximum: 100,
    meaning: 'the memory request, of the memory limit',
  },
  {
    name: 'limitCPUToMemoryPercent',
    flag: 'limit-cpu-to-memory-percent',
    maximum: 100_000,
    meaning: 'the CPU limit; 100 is one core for each Gi of the memory limit',
  },
  {
    name: 'cpuRequestToLimitPercent',
    flag: 'cpu-request-to-limit-percent',
    maximum: 100,
    meaning: 'the CPU request, of the CPU limit',
  },
  {
    name: 'cpuRequestToRequestPercent',
    flag: 'cpu-request-to-request-percent',
    maximum: 100,
    meaning: 'the CPU request, of the original one',
  },
];

export function parsePercent(title: string, value: unknown, maximum: number): number {
  const text = typeof value === 'string' ? value.trim() : JSON.stringify(value);
  if (/^\d+$/.test(text) && Number(text) <= maximum) return Number(text);
  throw new InputError(`${title} is ${quote(text)}: use a whole number from 0 (off) to ${maximum}`);
}

const fields = z.record(z.string(), z.unknown());
const documentSchema = z.discriminatedUnion(
  'kind',
  [
    z.object({
      kind: z.literal('ClusterResourceOverride'),
      spec: z.object({ podResourceOverride: z.object({ spec: fields }) }),
    }),
    z.looseObject({ kind: z.literal('ClusterResourceOverrideConfig') }),
  ],
  { error: 'expected a ClusterResourceOverride or a ClusterResourceOverrideConfig' },
);

/** Reads the operator's ClusterResourceOverride object, or the admission server's file with or without its `spec`. */
export function parseOverrides(document: unknown): Ratios {
  const parsed = parseWith(documentSchema, document);
  if (!parsed.ok) throw new InputError(parsed.problem);
  const { value } = parsed;
  const given =
    value.kind === 'ClusterResourceOverride'
      ? Object.entries(value.spec.podResourceOverride.spec)
      : Object.entries(value).flatMap(([key, field]): [string, unknown][] =>
          key === 'spec' && isRecord(field)
            ? Object.entries(field)
            : ['apiVersion', 'kind', 'metadata'].includes(key)
              ? []
              : [[key, field]],
        );

  const ratios = { ...NO_RATIOS };
  for (const [key, field] of given) {
    const ratio = RATIOS.find(({ name }) => name === key);
    if (ratio !== undefined) ratios[ratio.name] = parsePercent(key, field ?? 0, ratio.maximum);
    else if (key !== 'forceSelinuxRelabel')
      throw new InputError(`${quote(key)} is no setting; there are ${RATIOS.map(({ name }) => name).join(', ')}`);
    else if (field !== false && field !== null)
      throw new InputError('forceSelinuxRelabel is not supported; remove it, or set it to false');
  }
  return ratios;
}
