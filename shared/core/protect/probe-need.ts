import { LIMIT_LABEL, statusOf } from '../kube/identity.js';
import { parseQuantity } from '../kube/quantity.js';
import type { WorkloadKind } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { entryFor } from './ack-entry.js';
import type { Assessment, Scope } from './assess.js';
import { entriesOf } from './requests.js';
import type { RequestEntry } from '../settings/values.js';
import { readScan } from './scan.js';
import { readAck } from './state.js';

export interface ProbeRequest {
  readonly namespace: string;
  readonly defaults: Defaults;
  /** The entries of the setting `requests` that admit would apply. */
  readonly entries: readonly RequestEntry[];
  /** One sample pod, or that and a pod of each workload that Headroom would change. */
  readonly scope: 'sample' | 'all';
  /** As in `Findings`. The sample is not enough where these are new. */
  readonly denials?: string | undefined;
  /** The kinds that those workloads are of. */
  readonly kinds: readonly WorkloadKind[];
  /** Our LimitRange fills in every pod, so that none can be sent without the default. */
  readonly hasLimitRange: boolean;
}

/** What to ask the server before this scan is recorded, if anything. */
export function probeNeed(assessment: Assessment): ProbeRequest | undefined {
  const { namespace, settings, managed, findings, isScanned, probedKinds: kinds } = assessment;
  if (!isScanned || !settings.probe || findings.gaps.length > 0) return undefined;
  // A withdrawal must not wait for anyone's webhook. The scan that follows it asks.
  if (managed !== undefined && findings.blockers.length > 0) return undefined;
  const where = {
    namespace: namespace.name,
    kinds,
    entries: entriesOf(settings, namespace.name, findings.autoscaled),
    hasLimitRange: managed !== undefined,
    denials: findings.denials,
  };
  const { limit, request } = settings;
  if (mayGetAnotherDefault(assessment)) return { ...where, defaults: { limit, request }, scope: 'all' };
  const given = parseQuantity(namespace.labels[LIMIT_LABEL] ?? '');
  if (!given) return undefined;
  return { ...where, defaults: { limit: given, request }, scope: 'sample' };
}

/** Whether apply may create or change the default, or end a hold, on this scan. */
function mayGetAnotherDefault({ namespace, settings, managed, current }: Scope): boolean {
  if (managed !== undefined && current === undefined) return false;
  const status = statusOf(namespace);
  if (status === 'held')
    return (readAck(namespace, settings.identity) ?? entryFor(namespace, settings, managed)) !== undefined;
  // Only the probe can tell that a foreign mutation has gone.
  return status === 'foreign' ? readScan(namespace)?.mutation !== undefined : status !== 'invalid';
}
