import * as z from 'zod';
import type { AdmitHook } from './admit-hooks.js';
import type { HeapValues } from '../kube/heap.js';
import type { Gap } from './report.js';
import type { ReadError } from '../base/errors.js';

export interface RuntimeClass {
  readonly name: string;
  readonly handler: string;
}

export const runtimeClassSchema: z.ZodType<RuntimeClass> = z
  .object({ metadata: z.object({ name: z.string() }), handler: z.string() })
  .transform(({ metadata, handler }) => ({ name: metadata.name, handler }));

/** What sharpens a report, and changes no exit code by its absence. */
export interface OptionalEvidence {
  readonly configMaps?: readonly HeapValues[];
  readonly runtimeClasses?: readonly RuntimeClass[];
  readonly admitHooks?: readonly AdmitHook[];
  /** The first failure in reading each of the three. */
  readonly unread?: readonly Unread[];
}

export interface Unread extends ReadError {
  readonly evidence: keyof typeof EFFECTS;
  readonly kind: string;
}

const EFFECTS = {
  configMaps: 'Heap settings in ConfigMaps may be missed.',
  runtimeClasses: 'A runtime is judged by the name of its class alone.',
  admitHooks: 'Workloads that admit would cover may be called exposed.',
};

/** A failure is a gap only where the evidence could have changed the report. */
export function optionalGaps(unread: readonly Unread[], matters: Record<Unread['evidence'], () => boolean>): Gap[] {
  return unread
    .filter(({ evidence }) => matters[evidence]())
    .map(({ evidence, kind, message }) => ({ kind, message, effect: EFFECTS[evidence], mayHideBlockers: false }));
}
