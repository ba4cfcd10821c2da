import * as z from 'zod';
import { surroundingsIn } from '../../shared/core/admit/namespace.js';
import type { Ratios } from '../../shared/core/admit/ratio-settings.js';
import { patchForPod, type PatchOperation } from '../../shared/core/admit/review.js';
import { messageOf } from '../../shared/core/base/errors.js';
import { parseJson } from '../../shared/core/base/json.js';
import { optional } from '../../shared/core/kube/objects.js';
import { type HttpResponse, textResponse } from '../../shared/server/message.js';
import type { Log } from '../../shared/telemetry/log.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';
import { stackOfBug } from '../../shared/cluster/stack.js';
import type { ClusterView } from './view.js';

const text = optional(z.string());
const reviewSchema = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: z.string().min(1),
    kind: optional(z.object({ group: text, kind: text })),
    subResource: text,
    operation: text,
    namespace: text,
    name: text,
    object: z.unknown().optional(),
  }),
});
type Request = z.infer<typeof reviewSchema>['request'];

export interface Reviewer {
  readonly view: ClusterView;
  readonly ratios: Ratios;
  readonly log: Log;
  readonly metrics: Metrics;
}

/** Answers one AdmissionReview. It never denies: where anything fails, the pod is allowed as it is. */
export async function review(body: string, reviewer: Reviewer): Promise<HttpResponse> {
  const { log, metrics } = reviewer;
  const parsed = parseJson(reviewSchema, body);
  if (!parsed.ok) {
    metrics.countAdmission('malformed');
    return textResponse(400, `not an AdmissionReview of admission.k8s.io/v1: ${parsed.problem}`);
  }
  const { apiVersion, kind, request } = parsed.value;
  let patch: PatchOperation[] = [];
  try {
    patch = await patchFor(request, reviewer);
    metrics.countAdmission(patch.length > 0 ? 'patched' : 'unchanged');
  } catch (error) {
    metrics.countAdmission('error');
    log.error(
      { namespace: request.namespace, pod: request.name, stack: stackOfBug(error) },
      `the pod is allowed unchanged: ${messageOf(error)}`,
    );
  }
  const change = patch.length > 0 && {
    patchType: 'JSONPatch',
    patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
  };
  const response = { uid: request.uid, allowed: true, ...change };
  return {
    status: 200,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ apiVersion, kind, response }),
  };
}

async function patchFor(request: Request, { view, ratios }: Reviewer): Promise<PatchOperation[]> {
  const isPodCreate =
    request.operation === 'CREATE' && request.kind?.kind === 'Pod' && !request.kind.group && !request.subResource;
  if (!isPodCreate) return [];
  if (!view.isSynced) throw new Error('the watches have not synced yet');
  const facts = await view.factsOf(request.namespace ?? '');
  return facts === undefined ? [] : patchForPod(request.object, { ...surroundingsIn(facts), ratios });
}
