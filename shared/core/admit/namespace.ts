// What a Namespace tells admit about its new pods.
import { LIMIT_LABEL, statusOf } from '../kube/identity.js';
import type { Namespace } from '../kube/objects.js';
import { formatQuantity, max } from '../kube/quantity.js';
import { foreignPolicies, isAffectedByDefault, type Policies, type ResourceQuota } from '../protect/foreign.js';
import { entriesOf } from '../protect/requests.js';
import { blockedIn, readScan, type ScanRecord } from '../protect/scan.js';
import { effectiveState } from '../protect/state.js';
import { targetingByRule } from '../protect/targets.js';
import { acceptsUnsafeTalos, isEnabled, isEnforced, type Settings, settingsIn } from '../settings/settings.js';
import type { Surroundings } from './review.js';
import type { RequestEntry } from '../settings/values.js';

export interface NamespaceFacts extends Policies {
  readonly namespace: Namespace;
  readonly settings: Settings;
  /** False while any node runs a Talos that would kill any cgroup, or the nodes are not known. */
  readonly areNodesSafe: boolean;
}

export function surroundingsIn(facts: NamespaceFacts): Omit<Surroundings, 'ratios'> {
  const { namespace, limitRanges, quotas } = facts;
  const [settings, scan] = [settingsIn(facts.settings, namespace.name), readScan(namespace)];
  const { [LIMIT_LABEL]: labelled, ...labels } = namespace.labels;
  // A hold without its scan does not say which workloads it is for.
  const isBlind = statusOf(namespace) === 'held' && scan === undefined;
  const limit = isBlind ? undefined : (labelled ?? limitBeforeScan({ ...facts, settings }));
  const entries = limit === undefined ? [] : entriesIn(settings, namespace.name, quotas, scan);
  return {
    namespaceLabels: limit === undefined ? labels : { ...labels, [LIMIT_LABEL]: limit },
    limitRanges,
    quotas,
    defaultRequest: settings.request,
    blocked: blockedIn(scan, namespace.name),
    requests: entries.length === 0 ? undefined : { entries, defaultLimit: settings.limit },
  };
}

/** The entries that admit applies. A quota could refuse a pod that asks for more, so beside one there are none. */
export function entriesIn(
  settings: Settings,
  namespace: string,
  quotas: readonly ResourceQuota[],
  scan: ScanRecord | undefined,
): RequestEntry[] {
  return quotas.some(isAffectedByDefault) ? [] : entriesOf(settings, namespace, scan?.autoscaled);
}

/** A Namespace and its workloads often arrive together, and their pods before any LimitRange. */
function limitBeforeScan(facts: NamespaceFacts): string | undefined {
  const { namespace, settings, areNodesSafe } = facts;
  const isWanted =
    (statusOf(namespace) ?? 'pending') === 'pending' &&
    isEnabled(settings) &&
    isEnforced(settings, namespace.name) &&
    targetingByRule(namespace, settings) === 'targeted' &&
    (areNodesSafe || acceptsUnsafeTalos(settings)) &&
    foreignPolicies(facts, settings.identity).length === 0;
  if (!isWanted) return undefined;
  const state = effectiveState(namespace, settings.identity, { id: 'new', target: formatQuantity(settings.limit) });
  return state.ok && state.value.hold === undefined
    ? formatQuantity(max(settings.limit, state.value.lastLimit))
    : undefined;
}
