import * as z from 'zod';
import { describeIssue } from '../base/errors.js';
import { PROBE_ANNOTATION, PROBE_WITH_RAISES } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { configAtRisk } from '../kube/memory-config.js';
import { listOf, mapOf, metadataSchema, optional } from '../kube/objects.js';
import type { LocalObjectRef } from '../kube/owners.js';
import { type Container, podResourcesSchema } from '../kube/pod.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import { isBlockedPod, workloadsOf } from '../protect/blocked.js';
import { NO_RATIOS } from './ratio-settings.js';
import { type AdmitInput, decideAdmission } from './admit.js';
import { requestsFor } from '../protect/requests.js';
import type { RequestEntry } from '../settings/values.js';

export interface PatchOperation {
  readonly op: 'add';
  readonly path: string;
  readonly value: unknown;
}

/** What the pod's namespace and the settings contribute. */
export interface Surroundings extends Omit<
  AdmitInput,
  'pod' | 'annotations' | 'decimalLimits' | 'memoryConfig' | 'isBlocked' | 'requests'
> {
  /** The workloads that scan has listed. */
  readonly blocked?: readonly LocalObjectRef[];
  /** The namespace's entries of the setting `requests`, and its configured limit. */
  readonly requests?: { readonly entries: readonly RequestEntry[]; readonly defaultLimit: Quantity } | undefined;
}

/** The API server refuses a pod whose annotations are longer. */
const MAX_ANNOTATION_BYTES = 262_144;

// As they were written, so that a patch keeps the spelling of what it does not change, and fields it does not know.
const writtenResources = z.looseObject({
  requests: optional(mapOf(z.unknown())),
  limits: optional(mapOf(z.unknown())),
});
const writtenContainers = listOf(z.object({ name: z.string(), resources: optional(writtenResources) }));
const writtenPodSchema = z.object({
  metadata: metadataSchema
    .pick({ annotations: true, ownerReferences: true })
    .extend({ name: optional(z.string()), generateName: optional(z.string()) }),
  spec: z.looseObject({ initContainers: writtenContainers, containers: writtenContainers }),
});

function understood<T>(schema: z.ZodType<T>, pod: unknown): T {
  const result = schema.safeParse(pod);
  if (result.success) return result.data;
  throw new Error(`the pod cannot be understood (${describeIssue(result.error)})`);
}

/** The JSON Patch for the pod of an AdmissionReview; empty when it stays as it is. */
export function patchForPod(object: unknown, surroundings: Surroundings): PatchOperation[] {
  const pod = understood(podResourcesSchema, object);
  const { metadata, spec } = understood(writtenPodSchema, object);
  const { annotations } = metadata;
  const wanted = requestsFor(surroundings.requests?.entries ?? [], ...workloadsOf(metadata));
  const isProbe = PROBE_ANNOTATION in annotations;
  if (isProbe && (annotations[PROBE_ANNOTATION] !== PROBE_WITH_RAISES || wanted.size === 0)) return [];
  const written = (['initContainers', 'containers'] as const).flatMap((list) =>
    spec[list].map((container, index) => ({ ...container, path: `/spec/${list}/${index}/resources` })),
  );
  const decimalLimits = written
    .filter(({ resources }) => !JSON.stringify(resources?.limits?.memory ?? '').includes('i'))
    .map(({ name }) => name);
  const { requests } = surroundings;
  const admission = decideAdmission({
    ...surroundings,
    pod,
    annotations,
    decimalLimits,
    memoryConfig: configAtRisk(isRecord(object) && object.spec),
    isBlocked: isBlockedPod(surroundings.blocked ?? [], metadata),
    requests: requests && { ...requests, wanted },
    // The probe asks what the raise alone would do, also once the workload is blocked for it.
    ...(isProbe && { isBlocked: false, ratios: NO_RATIOS }),
  });
  if (admission === undefined) return [];

  const merged = { ...annotations, ...admission.annotations };
  if (new TextEncoder().encode(Object.entries(merged).flat().join('')).length > MAX_ANNOTATION_BYTES) return [];
  const operations = written.flatMap(({ path, resources }, index): PatchOperation[] => {
    const [before, after] = [pod.containers[index], admission.containers[index]];
    if (before === undefined || after === undefined || before === after) return [];
    const value = {
      ...resources,
      requests: respell('requests', resources, before, after),
      limits: respell('limits', resources, before, after),
    };
    return [{ op: 'add', path, value }];
  });
  const hasNotes = Object.keys(admission.annotations).length > 0;
  return hasNotes ? [...operations, { op: 'add', path: '/metadata/annotations', value: merged }] : operations;
}

function respell(
  side: 'requests' | 'limits',
  written: z.infer<typeof writtenResources> | undefined,
  before: Container,
  after: Container,
): Record<string, unknown> | undefined {
  const entries = Object.entries(after[side]).map(
    ([name, amount]) =>
      [name, amount === before[side][name] ? written?.[side]?.[name] : formatQuantity(amount)] as const,
  );
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}
