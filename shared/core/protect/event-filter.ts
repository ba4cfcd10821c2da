// Whether a change to one object can change its namespace's assessment, judged without an API request.
import { statusOf } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { Gi, MAX_INT64 } from '../kube/quantity.js';
import { parseWorkload } from '../kube/workload.js';
import { isDisabled, type Settings } from '../settings/settings.js';
import { type Defaults } from '../kube/defaults.js';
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
  const { namespace, defaultMayStand, findings, isScanned } = assessment;
  const isSettled =
    ['held', 'foreign', 'invalid', 'observed'].includes(statusOf(namespace) ?? '') && findings.gaps.length === 0;
  const isWithheld = isSettled && !defaultMayStand && Boolean(readScan(namespace)?.blockers.length);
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
function anyDefault({ request }: Defaults): Defaults[] {
  return [Gi, MAX_INT64].map((limit) => ({ limit, request }));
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
  const criteria = { defaults: [settings, ...(last?.defaults ?? anyDefault(settings))], given: last?.given ?? [] };
  const scalers = last ?? { memoryTargets: [], autoscalers: [] };
  const known = scalers.memoryTargets;
  const evidence = evidenceOf(kind, { ...object, metadata: object.metadata }, criteria, scalers);
  if (kind === 'VerticalPodAutoscaler' && evidence.isHarmless) {
    const fingerprints = scalers.autoscalers.map((each) => fingerprintOf(each, criteria.defaults));
    return !evidence.autoscalers.every(
      (each) => change.isUpdate && fingerprints.includes(fingerprintOf(each, criteria.defaults)),
    );
  }
  if (kind === 'HorizontalPodAutoscaler' && evidence.isHarmless) {
    // Its status changes every few seconds, and its targets hardly ever.
    const isKnown = (target: MemoryTarget): boolean =>
      known.some((each) => JSON.stringify(each) === JSON.stringify(target));
    return !evidence.memoryTargets.every((target) => change.isUpdate && isKnown(target));
  }
  if (kind === 'Pod' && !change.isUpdate && isUnsizedUnder(known, object)) return true;
  if (evidence.isHarmless) return last === undefined && kind === 'Event' && soundsLikeRefusal(object);
  const [revision] = evidence.revisions;
  return !(change.isUpdate && revision !== undefined && last?.onRecord.has(revision));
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
