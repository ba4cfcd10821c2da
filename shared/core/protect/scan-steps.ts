import { SCAN_ANNOTATION } from '../kube/identity.js';
import type { Assessment } from './assess.js';
import { describeAutoscaled, describeBlocker, describeUnsafeTalos } from './explain.js';
import { hasDefault } from './observe.js';
import type { Explanation, Notice } from './reasons.js';
import { decideScan, formatScan, mustForgetScan, readScan, type ScanInput, type ScanRecord } from './scan.js';
import { patching, recording, reporting, type Step } from './steps.js';

const DROPPED: Explanation = { reason: 'AwaitingScan', message: 'The scan was partial, so the last is dropped.' };

export function scanInputOf({ managed, mayHaveDefault, ...rest }: Assessment): ScanInput {
  return { ours: managed, defaultMayStand: mayHaveDefault, ...rest };
}

export function scanSteps(assessment: Assessment): Step[] {
  const input = scanInputOf(assessment);
  const record = decideScan(input);
  const patch = { labels: {}, annotations: { [SCAN_ANNOTATION]: record === undefined ? null : formatScan(record) } };
  if (record === undefined) return mustForgetScan(input) ? [...patching(patch), ...reporting('scanned', DROPPED)] : [];

  const { managed, currentBlockers: blockers, mayHaveDefault } = assessment;
  // apply can never learn of a blocker that cannot be recorded.
  const orElse =
    managed !== undefined && blockers.length > 0
      ? { limitRange: managed, explanation: explain({ blockers, more: 0 }) }
      : undefined;
  const leadsToWithdrawal = record.blockers.length > 0 && mayHaveDefault;
  return [
    ...(leadsToWithdrawal ? [] : [{ kind: 'yield', patch } as const]),
    ...patching(patch, orElse),
    ...reporting('scanned', explain(record)),
    ...recording(talosWarning(assessment, record)),
  ];
}

/** Once, when it comes on record. Where there is no default yet, apply says why it gives none. */
function talosWarning({ namespace, managed }: Assessment, { unsafeTalos }: ScanRecord): Notice[] {
  if (unsafeTalos === undefined || readScan(namespace)?.unsafeTalos || !hasDefault(namespace, managed)) return [];
  return [
    { type: 'Warning', reason: 'UnsafeTalos', message: `The default stays, but ${describeUnsafeTalos(unsafeTalos)}.` },
  ];
}

function explain(record: Pick<ScanRecord, 'blockers' | 'more' | 'autoscaled'>): Explanation {
  const {
    blockers: [first, ...others],
    more,
    autoscaled = [],
  } = record;
  const unapplied = autoscaled.map((each) => ` ${describeAutoscaled(each)}.`).join('');
  if (first === undefined) return { reason: 'NoBlockers', message: `The scan found no blocker.${unapplied}` };
  const rest = others.length + more;
  return {
    reason: first.reason,
    message: `The scan found that ${describeBlocker(first)}${rest > 0 ? `, and ${rest} more` : ''}.${unapplied}`,
  };
}
