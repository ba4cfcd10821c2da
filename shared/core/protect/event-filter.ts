// Whether a change to one object can change its namespace's assessment, judged without an API request.
import { statusOf } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { Gi, MAX_INT64 } from '../kube/quantity.js';
import { parseWorkload } from '../kube/workload.js';
import { isDisabled, type Settings } from '../settings/settings.js';
import type { Defaults } from '../kube/defaults.js';
import { type Assessment, type Criteria, criteriaOf, evidenceFor } from './assess.js';
import { type MemoryTarget, unsizedContainers } from './autoscaler.js';
import type { ExtraKind } from './extra-evidence.js';
import type { Evidence, EvidenceKind } from './evidence.js';
import { refusedRequest, warningSchema } from './refusal.js';
import { readScan } from './scan.js';
import { fingerprintOf } from './vertical-autoscaler.js';

/** What a process keeps of a namespace's latest assessment. */
export interface LastAssessment extends Criteria, Scalers {
  /** The revisions of the objects that show a blocker, once the default is withheld and there is no more to do. */
  readonly onRecord: ReadonlySet<string>;
}

/** A namespace's horizontal and vertical autoscalers. */
export type Scalers = Pick<Assessment, 'memoryTargets' | 'autoscalers'>;

export function summarize(assessment: Assessment): LastAssessment {
  const { namespace, mayHaveDefault, findings, isScanned } = assessment;
  const isSettled =
    ['held', 'foreign', 'invalid', 'observed'].includes(statusOf(namespace) ?? '') && findings.gaps.length === 0;
  const isWithheld = isSettled && !mayHaveDefault && Boolean(readScan(namespace)?.blockers.length);
  return {
    ...(isScanned ? criteriaOf(assessment) : { defaults: [], given: [] }),
    memoryTargets: assessment.memoryTargets,
    autoscalers: assessment.autoscalers,
    onRecord: new Set(isWithheld ? assessment.revisions : []),
  };
}

/**
 * Before its first assessment a process cannot know which default stands in a namespace, so it drops only what would
 * fit any limit from 1Gi up.
 */
function unassessed({ request }: Defaults): LastAssessment {
  const defaults = [Gi, MAX_INT64].map((limit) => ({ limit, request }));
  return { defaults, given: [], memoryTargets: [], autoscalers: [], onRecord: new Set() };
}

export interface ObjectChange {
  readonly kind: EvidenceKind | ExtraKind;
  /** Undefined where the event only names it. */
  readonly object: unknown;
  readonly isUpdate: boolean;
}

export function mayMatter(change: ObjectChange, settings: Settings, last: LastAssessment | undefined): boolean {
  const { kind, object } = change;
  if (isDisabled(settings)) return false;
  if (!isRecord(object) || !isRecord(object.metadata)) return true;
  const known = last ?? unassessed(settings);
  const criteria = { defaults: [settings, ...known.defaults], given: known.given };
  const evidence = evidenceOf(kind, { ...object, metadata: object.metadata }, criteria, known);
  if (kind === 'Pod' && !change.isUpdate && isUnsizedUnder(known.memoryTargets, object)) return true;
  if (!evidence.isHarmless) {
    const [revision] = evidence.revisions;
    return !(change.isUpdate && revision !== undefined && known.onRecord.has(revision));
  }
  if (kind === 'Event') return last === undefined && soundsLikeRefusal(object);
  return hasNewAutoscaler(change, evidence, known, criteria);
}

/** An autoscaler's status changes every few seconds, and what Headroom reads of it hardly ever. */
function hasNewAutoscaler(
  { kind, isUpdate }: ObjectChange,
  seen: Scalers,
  known: Scalers,
  { defaults }: Criteria,
): boolean {
  if (kind !== 'HorizontalPodAutoscaler' && kind !== 'VerticalPodAutoscaler') return false;
  const fingerprintsOf = ({ memoryTargets, autoscalers }: Scalers): string[] => [
    ...memoryTargets.map((each) => JSON.stringify(each)),
    ...autoscalers.map((each) => fingerprintOf(each, defaults)),
  ];
  const before = isUpdate ? fingerprintsOf(known) : [];
  return fingerprintsOf(seen).some((each) => !before.includes(each));
}

/** What one object shows by itself, in a namespace with these autoscalers. */
export function evidenceOf(
  kind: ObjectChange['kind'],
  object: { readonly metadata: { readonly name?: string } },
  criteria: Criteria,
  { memoryTargets, autoscalers }: Scalers,
): Evidence {
  const evidence = evidenceFor(criteria);
  // Judging every pod by the autoscalers would be slow, so `isUnsizedUnder` picks the few that matter.
  if (kind !== 'Pod' && kind !== 'HorizontalPodAutoscaler' && kind !== 'VerticalPodAutoscaler') {
    evidence.addMemoryTargets(memoryTargets);
    for (const autoscaler of autoscalers) evidence.addAutoscaler(autoscaler);
  }
  evidence.add(kind, object);
  return evidence;
}

/** Whether a pod may belong to an autoscaled workload and lacks a request. An injected sidecar shows in no template. */
export function isUnsizedUnder(targets: readonly MemoryTarget[], pod: { readonly metadata?: unknown }): boolean {
  const name = isRecord(pod.metadata) ? String(pod.metadata.name) : '';
  const own = targets.filter(({ workload }) => name.startsWith(`${workload.name}-`));
  const parsed = own.length > 0 ? parseWorkload('Pod', pod) : undefined;
  return parsed?.ok === true && own.some((target) => unsizedContainers(parsed.value.pod, target).length > 0);
}

function soundsLikeRefusal(event: unknown): boolean {
  const warning = warningSchema.safeParse(event).data;
  return warning !== undefined && refusedRequest(warning.message) !== undefined;
}
