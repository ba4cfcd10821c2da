import pMap from 'p-map';
import { isKeptOut } from '../../shared/cluster/api-error.js';
import { SCAN_ANNOTATION } from '../../shared/core/kube/identity.js';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { summarize } from '../../shared/core/protect/event-filter.js';
import { isEvidenceKind } from '../../shared/core/protect/evidence.js';
import { describeBlocker, describeUnsafeTalos } from '../../shared/core/protect/explain.js';
import { unsafeTalosFor } from '../../shared/core/protect/observe.js';
import { probeNeed } from '../../shared/core/protect/probe-need.js';
import type { Explanation } from '../../shared/core/protect/reasons.js';
import {
  decideScan,
  formatScan,
  isScanFor,
  mustForgetScan,
  readScan,
  type ScanInput,
  type ScanRecord,
} from '../../shared/core/protect/scan.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Reconciler, Survey } from '../../shared/reconcile/reconciler.js';
import { type Visit, visitNamespace } from '../../shared/reconcile/visit.js';
import type { Unchecked } from '../../shared/core/protect/extra-evidence.js';
import type { Context } from '../../shared/reconcile/context.js';
import { SCAN } from './declaration.js';
import { keysFor } from './filter.js';
import { checkTalos, needsTalosCheck, type TalosCheck } from './nodes.js';

const PARALLEL_SAMPLES = 16;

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
    if (!assessment.isScanned) continue;
    const input = await withTalos(assessment, visit);
    await record(input, visit);
    await warnOfTalos(input, visit);
  }
}

async function withTalos(assessment: Assessment, visit: Visit): Promise<Assessment & ScanInput> {
  const { context, settings } = visit;
  const check: TalosCheck = needsTalosCheck(assessment, context) ? await checkTalos(context, settings) : {};
  logOnce(check.unchecked ? [check.unchecked] : [], context);
  if (check.failure === undefined) return { ...assessment, unsafeTalos: check.unsafeTalos };
  visit.failed([{ ...check.failure, message: `the scan is partial: ${check.failure.message}` }]);
  const { findings } = assessment;
  return { ...assessment, findings: { ...findings, gaps: [...findings.gaps, check.failure.message] } };
}

/** Once, when it comes on record. Where there is no default yet, apply says why it gives none. */
async function warnOfTalos({ namespace: before, ours }: Assessment, visit: Visit): Promise<void> {
  const versions = readScan(visit.namespace)?.unsafeTalos;
  if (versions === undefined || readScan(before)?.unsafeTalos || unsafeTalosFor(visit.namespace, ours)) return;
  const message = `The default stays, but ${describeUnsafeTalos(versions)}.`;
  await visit.recordEvent({ type: 'Warning', reason: 'UnsafeTalos', message });
}

function logOnce(unchecked: readonly Unchecked[], { log, loggedUnchecked }: Context): void {
  for (const { kind, message } of unchecked) {
    if (!loggedUnchecked.has(kind)) log.info({ kind }, message);
    loggedUnchecked.add(kind);
  }
}

async function record(assessment: Assessment & ScanInput, visit: Visit): Promise<void> {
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
  const { context } = survey;
  const [{ assessments, unchecked }, talos] = await Promise.all([
    gatherer.assess({ probes: false }),
    checkTalos(context, gatherer.settings),
  ]);
  logOnce([...unchecked, ...(talos.unchecked ? [talos.unchecked] : [])], context);
  if (talos.failure) survey.failures.push(talos.failure);
  const scanned = assessments.filter(({ isScanned }) => isScanned);
  context.onResync?.(scanned, Boolean(context.lastSeen.unsafeTalos));
  context.lastAssessments.clear();
  for (const each of assessments) context.lastAssessments.set(each.namespace.name, summarize(each));
  const names = await pMap(
    scanned,
    async (each) =>
      (await needsVisit({ ...each, unsafeTalos: talos.unsafeTalos }, context)) ? [each.namespace.name] : [],
    { concurrency: PARALLEL_SAMPLES },
  );
  return names.flat();
}

async function needsVisit(assessment: Assessment & ScanInput, context: Context): Promise<boolean> {
  const request = probeNeed(assessment);
  // Where there is no default no pod is denied, so only a whole probe can keep the record true.
  if (request?.extent === 'all' || assessment.findings.gaps.length > 0 || decideScan(assessment) !== undefined)
    return true;
  return request !== undefined && context.probeHasNews(request);
}
