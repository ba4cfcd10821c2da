import { isKeptOut } from '../../shared/cluster/api-error.js';
import { SCAN_ANNOTATION, statusOf } from '../../shared/core/identity.js';
import { type Assessment, isWorthProbing } from '../../shared/core/protect/assess.js';
import { summarize } from '../../shared/core/protect/event-filter.js';
import { isEvidenceKind } from '../../shared/core/protect/evidence.js';
import { describeBlocker } from '../../shared/core/protect/explain.js';
import type { Explanation } from '../../shared/core/protect/reasons.js';
import {
  decideScan,
  formatScan,
  isScanFor,
  mustForgetScan,
  readScan,
  type ScanRecord,
} from '../../shared/core/protect/scan.js';
import { isDisabled } from '../../shared/core/settings.js';
import type { Reconciler, Survey } from '../../shared/reconcile/reconciler.js';
import { type Visit, visitNamespace } from '../../shared/reconcile/visit.js';
import type { Unchecked } from '../../shared/core/protect/extra-evidence.js';
import type { Context } from '../../shared/reconcile/context.js';
import { SCAN } from './declaration.js';
import { keysFor } from './filter.js';

/** Records on each targeted Namespace what the default would get refused there. */
export const scan: Reconciler = {
  ...SCAN,
  keysFor,
  isUrgent: ({ kind }) => isEvidenceKind(kind),
  findOutOfDate,
  visit: (context, name) => visitNamespace(context, name, scanNamespace),
};

async function scanNamespace(visit: Visit): Promise<undefined> {
  if (isDisabled(visit.settings)) return;
  const { assessments, gaps, unchecked } = await visit.gatherer.assess();
  logOnce(unchecked, visit.context);
  visit.failed(gaps);
  for (const assessment of assessments) {
    visit.context.lastAssessments.set(assessment.namespace.name, summarize(assessment));
    if (assessment.isScanned) await record(assessment, visit);
  }
}

function logOnce(unchecked: readonly Unchecked[], { log, loggedUnchecked }: Context): void {
  for (const { kind, message } of unchecked) {
    if (!loggedUnchecked.has(kind)) log.info({ kind }, message);
    loggedUnchecked.add(kind);
  }
}

async function record(assessment: Assessment, visit: Visit): Promise<void> {
  const found = decideScan(assessment);
  if (found === undefined) {
    if (!mustForgetScan(assessment)) return;
    await visit.patch({ labels: {}, annotations: { [SCAN_ANNOTATION]: null } });
    return visit.changed('scanned', {
      reason: 'AwaitingScan',
      message: 'The scan was partial, so the last is dropped.',
    });
  }
  const patch = { labels: {}, annotations: { [SCAN_ANNOTATION]: formatScan(found) } };
  const withdraws = found.blockers.length > 0 && assessment.defaultMayStand;
  if (!withdraws && (await visit.mustWait(patch))) return;
  try {
    await visit.patch(patch);
    visit.changed('scanned', explain(found));
  } catch (error) {
    // apply can never learn of a blocker that cannot be recorded.
    const { ours, standingBlockers: blockers } = assessment;
    if (!isKeptOut(error) || ours === undefined || blockers.length === 0) throw error;
    await visit.withdrawUnrecorded(ours, explain({ blockers, more: 0 }), error);
  }
}

function explain({ blockers: [first, ...others], more }: Pick<ScanRecord, 'blockers' | 'more'>): Explanation {
  if (first === undefined) return { reason: 'NoBlockers', message: 'The scan found no blocker.' };
  const rest = others.length + more;
  return {
    reason: first.reason,
    message: `The scan found that ${describeBlocker(first)}${rest > 0 ? `, and ${rest} more` : ''}.`,
  };
}

async function findOutOfDate(survey: Survey): Promise<string[]> {
  const gatherer = await survey.gatherer();
  if (isDisabled(gatherer.settings)) {
    survey.context.onResync?.([]);
    return [];
  }
  if (survey.extent === 'targets') {
    return (await gatherer.scopes())
      .filter((scope) => scope.isScanned && (scope.standing || !isScanFor(readScan(scope.namespace), scope.settings)))
      .map(({ namespace }) => namespace.name);
  }
  const { assessments, unchecked } = await gatherer.assess({ probes: false });
  logOnce(unchecked, survey.context);
  const { lastAssessments, onResync } = survey.context;
  onResync?.(assessments.filter(({ isScanned }) => isScanned));
  lastAssessments.clear();
  for (const each of assessments) lastAssessments.set(each.namespace.name, summarize(each));
  return assessments.filter((each) => each.isScanned && needsVisit(each)).map(({ namespace }) => namespace.name);
}

function needsVisit(assessment: Assessment): boolean {
  // Without a default no pod is denied, so only the probe can keep an observed namespace's record true.
  const needsProbe = statusOf(assessment.namespace) === 'observed' && isWorthProbing(assessment);
  return needsProbe || assessment.findings.gaps.length > 0 || decideScan(assessment) !== undefined;
}
