import type { FoundBlocker } from './evidence.js';
import { stalledIn } from './pending.js';
import { type Blocked, blockedAmong } from './blocked.js';
import { type Blocker, plainBlocker } from './blockers.js';
import type { Reason } from './reasons.js';
import {
  describeBlocker,
  describeCovering,
  describeForeign,
  describeUnsafeTalos,
  explainHold,
  fixForBlocker,
  removalCommand,
} from './explain.js';
import { shellCommand } from '../base/shell.js';
import { entryToCommit } from './ack-entry.js';
import { ifEnforced, unsafeTalosFor } from './observe.js';
import { formatQuantity } from '../kube/quantity.js';
import { formatNamespaceLimit } from '../settings/values.js';
import { coveringPolicy, foreignPolicies, type Policies } from './foreign.js';
import { LIMIT_LABEL, type Status, statusOf } from '../kube/identity.js';
import type { Coverage } from '../kube/coverage.js';
import { findManaged, memoryDefaultsOf } from '../kube/limit-range.js';
import type { Namespace } from '../kube/objects.js';
import type { LocalObjectRef } from '../kube/owners.js';
import { blockedIn, readScan } from './scan.js';
import { isDisabled, isEnforced, namespaceLimitFor, type Settings, settingsIn } from '../settings/settings.js';
import { type Hold, readState, tokenOf } from './state.js';
import type { Targeting } from './targets.js';
import type { Exposed } from '../kube/exposure.js';

export interface StatusInput extends Policies {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly targeting: Targeting;
  /** From a complete look just now; undefined to go by the recorded scan. */
  readonly liveBlockers: readonly FoundBlocker[] | undefined;
  /** The running pods that have a default of ours. */
  readonly defaultedPods?: readonly string[] | undefined;
}

/** One entry of `headroom status -o json`. */
export interface NamespaceStatus {
  readonly name: string;
  readonly status: Status;
  /** Absent where its pods were not read. */
  readonly coverage?: Coverage | undefined;
  readonly exposed?: Exposed | undefined;
  /** The workloads that should have pods and have none. Absent where there is none. */
  readonly withoutPods?: readonly LocalObjectRef[];
  /** The limit that admit gives pods one by one, where it is installed. */
  readonly limit?: string | undefined;
  /** The limit that a LimitRange gives new pods now, ours or another. */
  readonly standing?: string | undefined;
  /** What the settings ask for here, and the setting or entry that says so. */
  readonly configured?: { readonly limit: string; readonly request: string; readonly source: string } | undefined;
  /** For an observed namespace, the status that enforcing would give it. */
  readonly ifEnforced?: Status | undefined;
  readonly reason?: Reason | undefined;
  readonly message?: string | undefined;
  /** The token that releases the hold. */
  readonly ack?: string | undefined;
  /** The entry of `--acknowledge` that does. */
  readonly acknowledge?: string | undefined;
  readonly blockers: readonly (Blocker & { readonly pods?: readonly string[] })[];
  /** In a held namespace: the workloads that admit leaves without a limit. The Namespace stands for all of them. */
  readonly uncovered?: readonly (Blocked & { readonly fix: string })[] | undefined;
  /** The pods whose default a quota counts or a policy denies, now that it is withdrawn. */
  readonly defaultedPods?: readonly string[] | undefined;
  /** The command that fixes it, and what to do before that. */
  readonly mend?: string | undefined;
  readonly before?: string | undefined;
}

type Advice = Pick<NamespaceStatus, 'reason' | 'message' | 'mend' | 'before' | 'ifEnforced'>;

export function describeNamespace(given: StatusInput): NamespaceStatus {
  const { namespace, liveBlockers } = given;
  const settings = settingsIn(given.settings, namespace.name);
  const own = namespaceLimitFor(settings, namespace.name);
  const state = readState(namespace, settings.identity);
  const hold = state.ok ? state.value.hold : undefined;
  const recorded = readScan(namespace)?.blockers ?? [];
  const live = liveBlockers?.map((blocker) => ({ ...plainBlocker(blocker), pods: blocker.pods }));
  // Without a default no pod is denied, so what the probe found is known from the record alone.
  const probed = statusOf(namespace) === 'observed' ? recorded.filter(({ reason }) => reason === 'DeniedByPolicy') : [];
  const blockers = live === undefined ? recorded : live.length > 0 ? live : probed;
  const [standing] = memoryDefaultsOf(given.limitRanges);
  return {
    name: namespace.name,
    status: statusOf(namespace) ?? 'pending',
    limit: namespace.labels[LIMIT_LABEL],
    standing: standing && formatQuantity(standing.limit),
    configured: {
      limit: formatQuantity(settings.limit),
      request: formatQuantity(settings.request),
      source: own ? `--namespace-limits ${formatNamespaceLimit(own)}` : '--limit',
    },
    ack: hold && tokenOf(hold),
    acknowledge:
      state.ok && hold ? (blockers.length > 0 ? tokenOf(hold) : entryToCommit(state.value, hold)) : undefined,
    blockers,
    uncovered: uncoveredIn(namespace, liveBlockers),
    defaultedPods: trippingPods(given, blockers),
    ...advise({ ...given, settings }, hold, blockers),
  };
}

function uncoveredIn(namespace: Namespace, live: readonly FoundBlocker[] = []): NamespaceStatus['uncovered'] {
  if (statusOf(namespace) !== 'held') return undefined;
  const listed = blockedAmong([...live, ...blockedIn(readScan(namespace), namespace.name)], namespace.name);
  // admit sees this one in the pod, so it is on no list.
  const cramped = live.filter(({ reason }) => reason === 'PodRequestBelowDefault');
  const blocked = [...listed, ...cramped.map(({ kind, name, reason }) => ({ kind, name, reason }))];
  return blocked.length === 0 ? undefined : blocked.map((each) => ({ ...each, fix: fixForBlocker(each) }));
}

function trippingPods(input: StatusInput, blockers: readonly Blocker[]): readonly string[] | undefined {
  const trips =
    foreignPolicies(input, input.settings.identity).some(({ reason }) => reason === 'ForeignQuota') ||
    blockers.some(({ reason }) => reason === 'DeniedByPolicy');
  return trips && input.defaultedPods?.length ? input.defaultedPods : undefined;
}

function advise(input: StatusInput, hold: Hold | undefined, blockers: readonly Blocker[]): Advice {
  return whyKeptOut(input, blockers) ?? whyNotSettled(input, hold, blockers[0]);
}

function headroomCommand({ identity }: Settings, ...words: string[]): string {
  return shellCommand('headroom', ...words, ...(identity.name === 'headroom' ? [] : ['--identity', identity.name]));
}

/** What keeps the default out whatever a scan finds. */
function whyKeptOut(input: StatusInput, blockers: readonly Blocker[]): Advice | undefined {
  const { namespace, settings } = input;
  const { identity } = settings;
  const status = statusOf(namespace);
  const [foreign] = foreignPolicies(input, identity);
  const state = readState(namespace, identity);

  if (isDisabled(settings))
    return {
      reason: 'Disabled',
      message: 'Headroom is disabled, and this is not cleaned up yet',
      mend: headroomCommand(settings, 'cleanup'),
    };
  if (status === 'observed' && !isEnforced(settings, namespace.name)) {
    const would = ifEnforced(input, blockers);
    return { reason: 'Observed', message: would.message, ifEnforced: would.status };
  }
  const unsafeTalos = unsafeTalosFor(namespace, findManaged(input.limitRanges, identity));
  if (status === 'observed' && unsafeTalos !== undefined)
    return { reason: 'UnsafeTalos', message: `it gets no default yet, since ${describeUnsafeTalos(unsafeTalos)}` };
  const covering = coveringPolicy(input, identity);
  if (covering !== undefined) return { reason: covering.reason, message: describeCovering(covering) };
  if (foreign !== undefined) {
    return {
      reason: foreign.reason,
      message: describeForeign(foreign, identity),
      mend: removalCommand(foreign, namespace.name),
    };
  }
  if (!state.ok) {
    const mend = shellCommand('kubectl', 'annotate', 'namespace', namespace.name, `${identity.stateKey}-`);
    return { reason: 'InvalidState', message: `${identity.stateKey} cannot be read (${state.problem})`, mend };
  }
  return undefined;
}

function whyNotSettled(input: StatusInput, hold: Hold | undefined, blocker: Blocker | undefined): Advice {
  const { namespace, settings } = input;
  const { identity } = settings;
  const headroom = (...words: string[]): string => headroomCommand(settings, ...words);
  const status = statusOf(namespace);
  if (hold !== undefined && status === 'held') {
    const mend = headroom('ack', namespace.name);
    if (blocker !== undefined)
      return { reason: blocker.reason, message: describeBlocker(blocker), before: fixForBlocker(blocker), mend };
    const { reason, message } = explainHold(hold);
    return { reason, message: `nothing blocks it now; it was held because ${message}`, mend };
  }
  const stalled = status === 'pending' ? stalledIn(namespace, identity) : undefined;
  if (stalled !== undefined) return { ...stalled, mend: headroom('reconcile') };
  if (status !== 'protected')
    return { reason: 'AwaitingScan', message: 'the functions have not settled it yet', mend: headroom('reconcile') };
  if (findManaged(input.limitRanges, identity) === undefined) {
    return {
      reason: 'LimitRangeMissing',
      message: `the LimitRange ${identity.limitRange} is missing`,
      mend: headroom('reconcile'),
    };
  }
  if (blocker !== undefined) {
    const message = `the default exists although ${describeBlocker(blocker)}`;
    return { reason: blocker.reason, message, mend: headroom('reconcile') };
  }
  if (input.targeting !== 'untargeted') return {};
  return {
    reason: 'NotTargeted',
    message: 'these settings do not target it, so a reconcile with them would remove its default',
  };
}
