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
import type { Reconciler, Resync } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import type { Unchecked } from '../../shared/core/protect/extra-evidence.js';
import type { Context } from '../../shared/reconcile/context.js';
import { SCAN } from './spec.js';
import { keysFor } from './filter.js';
import { checkTalos, needsTalosCheck, type TalosCheck } from './nodes.js';

const PARALLEL_SAMPLES = 16;

/** Records on each targeted Namespace what the default would get refused there. */
export const scan: Reconciler = {
  ...SCAN,
  keysFor,
  isUrgent: ({ kind }) => isEvidenceKind(kind),
  findOutOfDate,
  reconcile: (context, name) => reconcileNamespace(context, name, scanNamespace),
};

async function scanNamespace(reconciliation: Reconciliation): Promise<undefined> {
  if (isDisabled(reconciliation.settings)) return;
  const { assessments, gaps, unchecked } = await reconciliation.reader.assess();
  logOnce(unchecked, reconciliation.context);
  reconciliation.failed(gaps);
  for (const assessment of assessments) {
    reconciliation.context.lastAssessments.set(assessment.namespace.name, summarize(assessment));
    if (!assessment.isScanned) continue;
    const input = await withTalos(assessment, reconciliation);
    await record(input, reconciliation);
    await warnOfTalos(input, reconciliation);
  }
}

async function withTalos(assessment: Assessment, reconciliation: Reconciliation): Promise<Assessment & ScanInput> {
  const { context, settings } = reconciliation;
  const check: TalosCheck = needsTalosCheck(assessment, context) ? await checkTalos(context, settings) : {};
  logOnce(check.unchecked ? [check.unchecked] : [], context);
  if (check.failure === undefined) return { ...assessment, unsafeTalos: check.unsafeTalos };
  reconciliation.failed([{ ...check.failure, message: `the scan is partial: ${check.failure.message}` }]);
  const { findings } = assessment;
  return { ...assessment, findings: { ...findings, gaps: [...findings.gaps, check.failure.message] } };
}

/** Once, when it comes on record. Where there is no default yet, apply says why it gives none. */
async function warnOfTalos({ namespace: before, ours }: Assessment, reconciliation: Reconciliation): Promise<void> {
  const versions = readScan(reconciliation.namespace)?.unsafeTalos;
  if (versions === undefined || readScan(before)?.unsafeTalos || unsafeTalosFor(reconciliation.namespace, ours)) return;
  const message = `The default stays, but ${describeUnsafeTalos(versions)}.`;
  await reconciliation.recordEvent({ type: 'Warning', reason: 'UnsafeTalos', message });
}

function logOnce(unchecked: readonly Unchecked[], { log, loggedUnchecked }: Context): void {
  for (const { kind, message } of unchecked) {
    if (!loggedUnchecked.has(kind)) log.info({ kind }, message);
    loggedUnchecked.add(kind);
  }
}

async function record(assessment: Assessment & ScanInput, reconciliation: Reconciliation): Promise<void> {
  const found = decideScan(assessment);
  if (found === undefined) {
    if (!mustForgetScan(assessment)) return;
    await reconciliation.patch({ labels: {}, annotations: { [SCAN_ANNOTATION]: null } });
    return reconciliation.changed('scanned', {
      reason: 'AwaitingScan',
      message: 'The scan was partial, so the last is dropped.',
    });
  }
  const patch = { labels: {}, annotations: { [SCAN_ANNOTATION]: formatScan(found) } };
  const withdraws = found.blockers.length > 0 && assessment.defaultMayStand;
  if (!withdraws && (await reconciliation.mustWait(patch))) return;
  try {
    await reconciliation.patch(patch);
    reconciliation.changed('scanned', explain(found));
  } catch (error) {
    // apply can never learn of a blocker that cannot be recorded.
    const { ours, standingBlockers: blockers } = assessment;
    if (!isKeptOut(error) || ours === undefined || blockers.length === 0) throw error;
    await reconciliation.withdrawUnrecorded(ours, explain({ blockers, more: 0 }), error);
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

async function findOutOfDate(resync: Resync): Promise<string[]> {
  const reader = await resync.reader();
  if (isDisabled(reader.settings)) {
    resync.context.onResync?.([]);
    return [];
  }
  if (resync.scope === 'targets') {
    return (await reader.scopes())
      .filter((scope) => scope.isScanned && (scope.standing || !isScanFor(readScan(scope.namespace), scope.settings)))
      .map(({ namespace }) => namespace.name);
  }
  const { context } = resync;
  const [{ assessments, unchecked }, talos] = await Promise.all([
    reader.assess({ probes: false }),
    checkTalos(context, reader.settings),
  ]);
  logOnce([...unchecked, ...(talos.unchecked ? [talos.unchecked] : [])], context);
  if (talos.failure) resync.failures.push(talos.failure);
  const scanned = assessments.filter(({ isScanned }) => isScanned);
  context.onResync?.(scanned, Boolean(context.lastSeen.unsafeTalos));
  context.lastAssessments.clear();
  for (const each of assessments) context.lastAssessments.set(each.namespace.name, summarize(each));
  const names = await pMap(
    scanned,
    async (each) =>
      (await needsReconcile({ ...each, unsafeTalos: talos.unsafeTalos }, context)) ? [each.namespace.name] : [],
    { concurrency: PARALLEL_SAMPLES },
  );
  return names.flat();
}

async function needsReconcile(assessment: Assessment & ScanInput, context: Context): Promise<boolean> {
  const request = probeNeed(assessment);
  // Where there is no default no pod is denied, so only a whole probe can keep the record true.
  if (request?.scope === 'all' || assessment.findings.gaps.length > 0 || decideScan(assessment) !== undefined)
    return true;
  return request !== undefined && context.probeHasNews(request);
}
