import { summarize } from '../../shared/core/protect/event-filter.js';
import { isEvidenceKind } from '../../shared/core/protect/evidence.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Reconciler } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import { logOnce } from '../../shared/reconcile/context.js';
import { SCAN } from './spec.js';
import { keysFor } from './filter.js';
import { withTalos } from './nodes.js';
import { findOutOfDate } from './resync.js';
import { execute } from '../../shared/reconcile/execute.js';
import { scanSteps } from '../../shared/core/protect/scan-steps.js';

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
    await execute(scanSteps(await withTalos(assessment, reconciliation)), reconciliation);
  }
}
