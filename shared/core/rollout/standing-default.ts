import type { Parsed } from '../json.js';
import { defaultsOf, memoryDefaultsOf } from '../kube/limit-range.js';
import { formatQuantity } from '../kube/quantity.js';
import { describeBlocker } from '../protect/explain.js';
import { readState } from '../protect/state.js';
import { type Defaults, isEnforced } from '../settings.js';
import type { RolloutNamespace } from './input.js';

const WITHDRAWN = "Its namespace's default is due to be withdrawn.";

/** The default that a namespace's pods can be given, or why there is none to rely on. */
export function standingDefault(home: RolloutNamespace): Parsed<Defaults> {
  const problem = doubtIn(home);
  const value = home.isScanned ? defaultsOf(home.ours) : undefined;
  if (problem === undefined && value !== undefined) return { ok: true, value };
  return { ok: false, problem: problem ?? 'Its namespace has no default from Headroom. "headroom status" says why.' };
}

function doubtIn(home: RolloutNamespace): string | undefined {
  const [blocker] = home.standingBlockers;
  if (blocker !== undefined) return `${WITHDRAWN} ${describeBlocker(blocker)}.`;
  const change = pendingChange(home);
  if (change !== undefined) return `${change} Run "headroom reconcile" first.`;
  const rival = home.limitRanges.find(
    (each) => each.metadata.name !== home.ours?.metadata.name && memoryDefaultsOf([each]).length > 0,
  );
  return rival && `LimitRange ${rival.metadata.name} is not Headroom's, and may give it a limit that is too low.`;
}

/** A pod keeps the limit that it gets, so it must not get one that is on its way out. */
function pendingChange({ namespace, settings, ours }: RolloutNamespace): string | undefined {
  const [standing, state] = [defaultsOf(ours)?.limit, readState(namespace, settings.identity)];
  if (standing === undefined) return undefined;
  const { hold, lastLimit = standing } = state.ok ? state.value : {};
  if (hold !== undefined || !isEnforced(settings, namespace.name)) return WITHDRAWN;
  return lastLimit === standing
    ? undefined
    : `Our LimitRange says ${formatQuantity(standing)}, where Headroom has set ${formatQuantity(lastLimit)}.`;
}
