import {
  describeBlocker,
  describeForeign,
  explainHold,
  type Explanation,
  mendForBlocker,
  type Notice,
  removalCommand,
  shellCommand,
} from './explain.js';
import { foreignPolicies, type ForeignPolicy, type Policies } from './foreign.js';
import { judgeHold } from './hold.js';
import { LIMIT_LABEL, SCAN_ANNOTATION, type Status, STATUS_LABEL } from './identity.js';
import type { Parsed } from './json.js';
import { findOurs, holdsExactly, type LimitRange } from './limit-range.js';
import { changesOnly, type Namespace, type NamespacePatch } from './objects.js';
import { formatQuantity, type Quantity } from './quantity.js';
import { formatScan, readScan, type ScanRecord } from './scan.js';
import { isEnabled, type Settings } from './settings.js';
import {
  effectiveState,
  type Hold,
  readAck,
  type State,
  stateAnnotation,
  tokenOf,
  withStandingLimit,
} from './state.js';

export interface ApplyInput extends Policies {
  readonly namespace: Namespace;
  readonly settings: Settings;
  /** An unknown target, or evidence known to be incomplete: only withdrawing is allowed. */
  readonly inDoubt: boolean;
  /** A fresh UUID, used if a hold begins. */
  readonly newHoldId: string;
}

/** Written in this order: the patch, the LimitRange, the notices. */
export interface ApplyPlan extends Explanation {
  /** Undefined when the status stays as it is. */
  readonly status: Status | undefined;
  readonly patch: NamespacePatch | undefined;
  readonly limitRange: 'create' | 'repair' | 'delete' | undefined;
  readonly notices: readonly Notice[];
}

/** What one row of the table in docs/statuses.md asks for. */
interface Row extends Explanation {
  readonly status?: Status;
  readonly default: 'keep' | 'withdraw' | 'leave';
  readonly state?: State | undefined;
  readonly perPodLimit?: Quantity | undefined;
  readonly dropsScan?: boolean;
  /** Set when the acknowledgement was judged, and so is removed. */
  readonly judged?: { readonly refusal: string | undefined } | undefined;
  readonly isNewHold?: boolean;
}

interface Facts extends ApplyInput {
  readonly ours: LimitRange | undefined;
  readonly scan: ScanRecord | undefined;
  readonly state: Parsed<State>;
  /** The acknowledgement, once a scan that began after it has been recorded. */
  readonly ripeAck: string | undefined;
}

const WAIT: Row = {
  default: 'leave',
  reason: 'AwaitingScan',
  message: 'Waiting for a complete scan at the current settings.',
};

/** What to write in a namespace that is targeted, or may be. Undefined when it is settled. */
export function decideApply(input: ApplyInput): ApplyPlan | undefined {
  const { namespace, settings } = input;
  if (!isEnabled(settings)) return undefined;
  const scan = readScan(namespace);
  const ack = readAck(namespace, settings.identity);
  const facts: Facts = {
    ...input,
    scan,
    ours: findOurs(input.limitRanges, settings.identity),
    state: effectiveState(namespace, settings.identity, {
      id: input.newHoldId,
      target: formatQuantity(settings.limit),
    }),
    ripeAck: !input.inDoubt && scan?.ack === ack ? ack : undefined,
  };
  return toPlan(chooseRow(facts), facts);
}

function chooseRow(facts: Facts): Row {
  const { namespace, settings, scan } = facts;
  const [foreign] = foreignPolicies(facts, settings.identity);
  if (foreign !== undefined) return foreignRow(foreign, facts);
  if (!facts.state.ok) return invalidRow(facts.state.problem, facts);

  const state = withStandingLimit(facts.state.value, facts.ours);
  const status = namespace.labels[STATUS_LABEL];
  if (status === 'foreign' || status === 'invalid') return pendingRow(state, facts);
  if (scan?.limit !== settings.limit || scan.request !== settings.request) {
    if (state.hold === undefined || facts.ours === undefined) return WAIT;
    return { default: 'withdraw', state, ...explainHeld(state.hold, facts) };
  }

  const verdict = judgeHold({ state, scan, ack: facts.ripeAck, newHoldId: facts.newHoldId });
  const { hold, lastLimit } = verdict.state;
  const judged = facts.ripeAck === undefined ? undefined : { refusal: verdict.refusal };
  const decided = { state: verdict.state, perPodLimit: lastLimit, judged };
  if (hold !== undefined) {
    const isNewHold = hold.id === facts.newHoldId;
    return { ...decided, status: 'held', default: 'withdraw', isNewHold, ...explainHeld(hold, facts) };
  }
  if (facts.inDoubt) return WAIT;
  const given = `a memory limit of ${formatQuantity(settings.limit)} and a request of ${formatQuantity(settings.request)}`;
  return {
    ...decided,
    status: 'protected',
    default: 'keep',
    reason: state.hold === undefined ? 'NoBlockers' : 'Acknowledged',
    message: `New containers without their own get ${given}. Restart older pods to protect them too.`,
  };
}

function foreignRow(policy: ForeignPolicy, { namespace, settings, state, ours, ripeAck }: Facts): Row {
  const cause = describeForeign(policy, settings.identity);
  const removal = removalCommand(policy, namespace.name);
  return {
    status: 'foreign',
    default: 'withdraw',
    // Without a LimitRange there is nothing to record, and the other identity's state is inherited when it is final.
    state: state.ok && ours !== undefined ? withStandingLimit(state.value, ours) : undefined,
    judged: ripeAck === undefined ? undefined : { refusal: cause },
    reason: policy.reason,
    message: `The default is withheld: ${cause}. If that is no longer wanted, run: ${removal}`,
  };
}

function invalidRow(problem: string, { namespace, settings, scan }: Facts): Row {
  const { stateKey } = settings.identity;
  const removal = shellCommand('kubectl', 'annotate', 'namespace', namespace.name, `${stateKey}-`);
  const blocker = scan?.blockers[0];
  return {
    status: 'invalid',
    default: blocker === undefined ? 'leave' : 'withdraw',
    reason: 'InvalidState',
    message:
      (blocker === undefined ? '' : `The default is withheld: ${describeBlocker(blocker)}. `) +
      `The annotation ${stateKey} cannot be read (${problem}), so no default is created or changed. ` +
      `Mend it, or forget any hold in it with: ${removal}`,
  };
}

function pendingRow(state: State, { scan, ours, inDoubt }: Facts): Row {
  const mustGo = ours !== undefined && (state.hold !== undefined || (scan?.blockers.length ?? 0) > 0);
  const waiting: Row = mustGo ? { ...WAIT, default: 'withdraw', state } : WAIT;
  // What could not be read may be the very policy that made the namespace foreign.
  if (inDoubt) return waiting;
  return {
    ...waiting,
    status: 'pending',
    dropsScan: true,
    message: 'What stood in the way is gone. The next scan decides whether the default returns.',
  };
}

function explainHeld(hold: Hold, { namespace, settings, scan }: Facts): Explanation {
  const blocker = scan?.blockers[0];
  const { reason, message } = blocker
    ? { reason: blocker.reason, message: describeBlocker(blocker) }
    : explainHold(hold);
  const first = blocker ? `${mendForBlocker(blocker)}, then ` : '';
  return {
    reason,
    message:
      `The default is withheld: ${message}. To bring it back, ${first}run "headroom ack ${namespace.name}" ` +
      `or annotate the namespace with ${settings.identity.ackKey}=${tokenOf(hold)}`,
  };
}

function toPlan(row: Row, facts: Facts): ApplyPlan | undefined {
  const patch = changesOnly(facts.namespace, {
    labels: labelsFor(row, facts),
    annotations: annotationsFor(row, facts),
  });
  const limitRange = limitRangeWrite(row, facts);
  if (patch === undefined && limitRange === undefined) return undefined;

  const { status, reason, message } = row;
  const notices: Notice[] = [];
  if (patch?.labels[STATUS_LABEL] !== undefined || row.isNewHold) {
    notices.push({ type: status === 'protected' || status === 'pending' ? 'Normal' : 'Warning', reason, message });
  }
  if (row.judged?.refusal !== undefined) {
    const message = `The acknowledgement was refused and removed: ${row.judged.refusal}.`;
    notices.push({ type: 'Warning', reason: 'AcknowledgementRefused', message });
  }
  return { status, reason, message, patch, limitRange, notices };
}

function labelsFor({ status, perPodLimit }: Row, { inDoubt }: Facts): NamespacePatch['labels'] {
  if (status === undefined) return {};
  // The label hands out per-pod defaults, so doubt may remove it but not write it.
  if (inDoubt && perPodLimit !== undefined) return { [STATUS_LABEL]: status };
  return { [STATUS_LABEL]: status, [LIMIT_LABEL]: perPodLimit === undefined ? null : formatQuantity(perPodLimit) };
}

function annotationsFor(row: Row, { namespace, settings: { identity }, scan }: Facts): NamespacePatch['annotations'] {
  return {
    ...(row.state && stateAnnotation(namespace, identity, row.state)),
    ...(row.judged && scan && { [identity.ackKey]: null, [SCAN_ANNOTATION]: formatScan({ ...scan, ack: undefined }) }),
    ...(row.dropsScan && { [SCAN_ANNOTATION]: null }),
  };
}

function limitRangeWrite(row: Row, { ours, settings }: Facts): ApplyPlan['limitRange'] {
  if (row.default === 'leave') return undefined;
  if (row.default === 'withdraw') return ours && ours.metadata.deletionTimestamp === undefined ? 'delete' : undefined;
  if (ours === undefined) return 'create';
  return holdsExactly(ours, settings) ? undefined : 'repair';
}
