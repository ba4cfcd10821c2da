import type { FoundBlocker } from './evidence.js';
import type { Blocker } from './blockers.js';
import {
  describeBlocker,
  describeForeign,
  explainHold,
  mendForBlocker,
  removalCommand,
  shellCommand,
} from './explain.js';
import { foreignPolicies, type Policies } from './foreign.js';
import { LIMIT_LABEL, STATUS_LABEL } from './identity.js';
import { findOurs } from './limit-range.js';
import type { Namespace } from './objects.js';
import { readScan } from './scan.js';
import { isEnabled, type Settings } from './settings.js';
import { type Hold, readState, tokenOf } from './state.js';
import type { Targeting } from './targets.js';

export interface StatusInput extends Policies {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly targeting: Targeting;
  /** From a complete look just now; undefined to go by the recorded scan. */
  readonly liveBlockers: readonly FoundBlocker[] | undefined;
}

/** One entry of `headroom status -o json`. */
export interface NamespaceStatus {
  readonly name: string;
  readonly status: string;
  readonly limit?: string | undefined;
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  /** The token that releases the hold. */
  readonly ack?: string | undefined;
  readonly blockers: readonly (Blocker & { readonly pods?: readonly string[] })[];
  /** The command that mends it, and what to do before that. */
  readonly mend?: string | undefined;
  readonly before?: string | undefined;
}

type Advice = Pick<NamespaceStatus, 'reason' | 'message' | 'mend' | 'before'>;

export function describeNamespace(input: StatusInput): NamespaceStatus {
  const { namespace, settings, liveBlockers } = input;
  const state = readState(namespace, settings.identity);
  const hold = state.ok ? state.value.hold : undefined;
  const blockers =
    liveBlockers?.map(({ kind, name, container, reason, pods }) => ({ kind, name, container, reason, pods })) ??
    readScan(namespace)?.blockers ??
    [];
  return {
    name: namespace.name,
    status: namespace.labels[STATUS_LABEL] ?? 'pending',
    limit: namespace.labels[LIMIT_LABEL],
    ack: hold && tokenOf(hold),
    blockers,
    ...advise(input, hold, blockers[0]),
  };
}

function advise(input: StatusInput, hold: Hold | undefined, blocker: Blocker | undefined): Advice {
  const {
    namespace,
    settings,
    settings: { identity },
  } = input;
  const headroom = (...words: string[]): string =>
    shellCommand('headroom', ...words, ...(identity.name === 'headroom' ? [] : ['--identity', identity.name]));
  const status = namespace.labels[STATUS_LABEL];
  const [foreign] = foreignPolicies(input, identity);
  const state = readState(namespace, identity);

  if (!isEnabled(settings))
    return {
      reason: 'Disabled',
      message: 'Headroom is disabled, and this is not cleaned up yet',
      mend: headroom('cleanup'),
    };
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
  if (hold !== undefined && status === 'held') {
    const mend = headroom('ack', namespace.name);
    if (blocker !== undefined)
      return { reason: blocker.reason, message: describeBlocker(blocker), before: mendForBlocker(blocker), mend };
    const { reason, message } = explainHold(hold);
    return { reason, message: `nothing blocks it now; it was held because ${message}`, mend };
  }
  if (status !== 'protected')
    return { reason: 'AwaitingScan', message: 'the functions have not settled it yet', mend: headroom('reconcile') };
  if (findOurs(input.limitRanges, identity) === undefined) {
    return {
      reason: 'LimitRangeMissing',
      message: `the LimitRange ${identity.limitRange} is missing`,
      mend: headroom('reconcile'),
    };
  }
  if (input.targeting !== 'untargeted') return {};
  return {
    reason: 'NotTargeted',
    message: 'these settings do not target it, so a reconcile with them would remove its default',
  };
}
