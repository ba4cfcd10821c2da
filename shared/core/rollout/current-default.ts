import { LIMIT_LABEL, statusOf } from '../kube/identity.js';
import type { Parsed } from '../base/json.js';
import { defaultsOf, memoryDefaultsOf } from '../kube/limit-range.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import type { Assessment } from '../protect/assess.js';
import { describeBlocker, fixForBlocker } from '../protect/explain.js';
import { foreignPolicies, type Policies } from '../protect/foreign.js';
import { ifEnforced } from '../protect/observe.js';
import { blockedIn, readScan } from '../protect/scan.js';
import { readState } from '../protect/state.js';
import { isEnforced } from '../settings/settings.js';
import type { Defaults } from '../kube/defaults.js';
import type { RolloutNamespace } from './input.js';

type Assessed = RolloutNamespace & Policies & Pick<Assessment, 'findings'>;

/** admit lifts the limit of these to their request. */
const LIFTED = ['RequestAboveDefault', 'RejectedByDefault'];
const WITHDRAWN = "Its namespace's default is due to be withdrawn.";

/** The default that a namespace's pods can be given, or why there is none to rely on. */
export function currentDefault(scope: RolloutNamespace): Parsed<Defaults> {
  if (scope.otherDefault !== undefined) return scope.otherDefault.value;
  const problem = objectionIn(scope);
  const value = scope.isScanned ? defaultsOf(scope.ours) : undefined;
  if (problem === undefined && value !== undefined) return { ok: true, value };
  return {
    ok: false,
    problem: problem ?? 'Its namespace has no default from Headroom. Do what "headroom status" advises first.',
  };
}

/** An observed namespace as enforcing would leave it. Any other stays as it is. */
export function asIfEnforced<Scope extends Assessed>(scope: Scope): Scope {
  const { namespace, settings, findings, isScanned } = scope;
  if (!isScanned || isEnforced(settings, namespace.name)) return scope;
  const { status, message } = ifEnforced(scope, findings.blockers);
  const outcome: Parsed<Defaults> =
    status === 'protected'
      ? { ok: true, value: { limit: settings.limit, request: settings.request } }
      : { ok: false, problem: `Its namespace is observed, and ${message}. Fix that before you enforce it.` };
  return { ...scope, standingBlockers: findings.blockers, otherDefault: { from: 'enforcing', value: outcome } };
}

/** A held namespace, with the default that admit would give there. The dry runs tell whether admit runs. */
export function underAdmit<Scope extends Assessed>(scope: Scope): Scope {
  const { namespace, settings, findings, isScanned, ours } = scope;
  const limit = parseQuantity(namespace.labels[LIMIT_LABEL] ?? '');
  const isHeld =
    isScanned && ours === undefined && statusOf(namespace) === 'held' && isEnforced(settings, namespace.name);
  if (!isHeld || !limit || foreignPolicies(scope, settings.identity).length > 0) return scope;
  const listed = blockedIn(readScan(namespace), namespace.name).map((each) => ({ ...each, request: 0n, pods: [] }));
  return {
    ...scope,
    standingBlockers: [...findings.blockers.filter(({ reason }) => !LIFTED.includes(reason)), ...listed],
    otherDefault: { from: 'admit', value: { ok: true, value: { limit, request: settings.request } } },
  };
}

function objectionIn(scope: RolloutNamespace): string | undefined {
  const [blocker] = scope.standingBlockers;
  if (blocker !== undefined) return `${WITHDRAWN} ${describeBlocker(blocker)}. First ${fixForBlocker(blocker)}.`;
  const change = pendingChange(scope);
  if (change !== undefined) return `${change} Run "headroom reconcile" first.`;
  const rival = scope.limitRanges.find(
    (each) => each.metadata.name !== scope.ours?.metadata.name && memoryDefaultsOf([each]).length > 0,
  );
  return (
    rival &&
    `LimitRange ${rival.metadata.name} is not Headroom's, and may give it a limit that is too low. Remove it, or set a limit in the pod's template.`
  );
}

/** A pod keeps the limit that it gets, so it must not get one that is on its way out. */
function pendingChange({ namespace, settings, ours }: RolloutNamespace): string | undefined {
  const [current, state] = [defaultsOf(ours)?.limit, readState(namespace, settings.identity)];
  if (current === undefined) return undefined;
  const { hold, lastLimit = current } = state.ok ? state.value : {};
  if (hold !== undefined || !isEnforced(settings, namespace.name)) return WITHDRAWN;
  return lastLimit === current
    ? undefined
    : `Our LimitRange says ${formatQuantity(current)}, where Headroom has set ${formatQuantity(lastLimit)}.`;
}
