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
import { matchingEntry } from './ack-entry.js';
import { ifEnforced, unsafeTalosFor } from './observe.js';
import { coveringPolicy, foreignPolicies, type ForeignPolicy, type Policies } from './foreign.js';
import { judgeHold } from './hold.js';
import { LIMIT_LABEL, SCAN_ANNOTATION, type Status, STATUS_LABEL } from '../kube/identity.js';
import type { Parsed } from '../base/json.js';
import { defaultsOf, findManaged, holdsExactly, type LimitRange } from '../kube/limit-range.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import { effectiveSettings } from './assess.js';
import type { Explanation, Notice } from './reasons.js';
import { formatScan, isScanFor, outdatedScan, readScan, type ScanRecord } from './scan.js';
import { isEnabled, isEnforced, type Settings } from '../settings/settings.js';
import { effectiveState, type Hold, readAck, type State, stateAnnotation, tokenOf, withCurrentLimit } from './state.js';

export interface ApplyInput extends Policies {
  readonly namespace: Namespace;
  readonly settings: Settings;
  /** An unknown target, or evidence known to be incomplete: only withdrawing is allowed. */
  readonly inDoubt: boolean;
  /** A fresh UUID, used if a hold begins. */
  readonly newHoldId: string;
}

/** What to write. `applySteps` gives the order. */
export interface ApplyPlan extends Explanation {
  /** Undefined when the status stays as it is. */
  readonly status: Status | undefined;
  readonly patch: NamespacePatch | undefined;
  readonly limitRange: 'create' | 'repair' | 'delete' | undefined;
  readonly notices: readonly Notice[];
}

/** What one case asks for. docs/runbook.md gives their order. */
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

interface Facts extends Omit<ApplyInput, 'inDoubt'> {
  readonly isIncomplete: boolean;
  readonly managed: LimitRange | undefined;
  readonly scan: ScanRecord | undefined;
  readonly state: Parsed<State>;
  /** The acknowledgement, once a scan that began after it has been recorded. */
  readonly scannedAck: string | undefined;
}

const WAIT: Row = {
  default: 'leave',
  reason: 'AwaitingScan',
  message: 'Waiting for a complete scan at the current settings.',
};

/** What to write in a namespace that is targeted, or may be. Undefined when it is settled. */
export function decideApply(input: ApplyInput): ApplyPlan | undefined {
  const { namespace } = input;
  const managed = findManaged(input.limitRanges, input.settings.identity);
  const settings = effectiveSettings({ ...input, managed });
  const isIncomplete = input.inDoubt || Boolean(settings.unknownKeys?.length);
  if (!isEnabled(settings)) return undefined;
  const scan = readScan(namespace);
  const ack = readAck(namespace, settings.identity);
  const facts: Facts = {
    ...input,
    scan,
    managed,
    settings,
    isIncomplete,
    state: effectiveState(namespace, settings.identity, {
      id: input.newHoldId,
      target: formatQuantity(settings.limit),
    }),
    scannedAck: !isIncomplete && scan?.ack === ack ? ack : undefined,
  };
  return toPlan(chooseRow(facts), facts);
}

function chooseRow(facts: Facts): Row {
  const { namespace, settings } = facts;
  if (!isEnforced(settings, namespace.name) && !settings.unknownKeys?.length) return observedRow(facts);
  const unsafeTalos = unsafeTalosFor(namespace, facts.managed);
  if (unsafeTalos !== undefined) {
    const message = `This namespace gets no default yet: ${describeUnsafeTalos(unsafeTalos)}.`;
    return { ...observedRow(facts), reason: 'UnsafeTalos', message };
  }
  const [foreign] = foreignPolicies(facts, settings.identity);
  if (foreign !== undefined) return foreignRow(foreign, facts);
  if (!facts.state.ok) return invalidRow(facts.state.problem, facts);
  return enforcedRow({ ...withCurrentLimit(facts.state.value, facts.managed), stalled: undefined }, facts);
}

/** Nothing foreign is in the way. What is left is to wait for a scan that can be judged. */
function enforcedRow(state: State, facts: Facts): Row {
  const { namespace, settings, scan, managed } = facts;
  const status = namespace.labels[STATUS_LABEL];
  if (status === 'foreign' || status === 'invalid' || status === 'observed') return pendingRow(state, facts);
  if (!isObjected(state, scan)) {
    if (status === 'protected' && managed === undefined) return missingRow(facts);
    if (settings.unknownKeys?.length) return WAIT;
  }
  if (isScanFor(scan, settings)) return scannedRow(state, scan, facts);
  if (state.hold === undefined || managed === undefined) return WAIT;
  return { default: 'withdraw', state, ...explainHeld(state.hold, facts) };
}

function isObjected({ hold }: State, scan: ScanRecord | undefined): boolean {
  return hold !== undefined || (scan?.blockers.length ?? 0) > 0;
}

function scannedRow(state: State, scan: ScanRecord, facts: Facts): Row {
  const { settings } = facts;
  const matching = matchingEntry(state, settings);
  const entry = !facts.isIncomplete && scan.entry === matching?.text ? matching : undefined;
  // An acknowledged lowering leaves the higher default in place until it can be judged.
  if (matching !== entry && !isObjected(state, scan)) return WAIT;

  const decision = judgeHold({ state, scan, ack: facts.scannedAck, entry, newHoldId: facts.newHoldId });
  const { hold, lastLimit, noPerPod } = decision.state;
  const judged = facts.scannedAck === undefined ? undefined : { refusal: decision.refusal };
  const decided = { state: decision.state, perPodLimit: noPerPod ? undefined : lastLimit, judged };
  if (hold !== undefined) {
    const isNewHold = hold.id === facts.newHoldId;
    const { reason, message } = explainHeld(hold, facts);
    return { ...decided, status: 'held', default: 'withdraw', isNewHold, reason, message: noteOnEdit(facts) + message };
  }
  if (facts.isIncomplete) return WAIT;
  const given = `a memory limit of ${formatQuantity(settings.limit)} and a request of ${formatQuantity(settings.request)}`;
  return {
    ...decided,
    status: 'protected',
    default: 'keep',
    reason: state.hold === undefined && entry === undefined ? 'NoBlockers' : 'Acknowledged',
    message: `${entry === undefined ? noteOnEdit(facts) : ''}New containers without their own get ${given}. Older pods have no limit until "headroom rollout" covers them.`,
  };
}

/** The state is written before the LimitRange, so a default above the one on record is not Headroom's doing. */
function noteOnEdit({ state, managed, settings }: Facts): string {
  const [given, recorded] = [defaultsOf(managed)?.limit, state.ok ? state.value.lastLimit : undefined];
  if (given === undefined || recorded === undefined || given === recorded || given === settings.limit) return '';
  // A lower one may also be a raise that is half done.
  const edit = given > recorded ? 'was edited by hand to' : 'may have been edited by hand, since it said';
  return (
    `The LimitRange ${settings.identity.limitRange} ${edit} ${formatQuantity(given)}. ` +
    'To give one namespace a limit of its own, use --namespace-limits. '
  );
}

/** No default and no new hold. A hold from before stays, and can be acknowledged. */
function observedRow(facts: Facts): Row {
  const { namespace, settings, scan, managed, scannedAck: ack, newHoldId } = facts;
  const isScanned = isScanFor(scan, settings);
  if (!isScanned && managed === undefined && !(STATUS_LABEL in namespace.labels)) return WAIT;
  const before = facts.state.ok ? { ...withCurrentLimit(facts.state.value, managed), stalled: undefined } : undefined;
  const decision =
    before && isScanned && ack !== undefined ? judgeHold({ state: before, scan, ack, newHoldId }) : undefined;
  const hasRecord = managed !== undefined || settings.identity.stateKey in namespace.annotations;
  return {
    status: 'observed',
    default: 'withdraw',
    state: decision && decision.refusal === undefined ? decision.state : hasRecord ? before : undefined,
    judged: decision && { refusal: decision.refusal },
    reason: 'Observed',
    message:
      `This namespace is not in --enforce, so it ${managed === undefined ? 'gets no' : 'loses its'} default` +
      `${isScanned ? `; ${ifEnforced(facts, scan.blockers).message}` : ''}.`,
  };
}

function foreignRow(policy: ForeignPolicy, facts: Facts): Row {
  const { namespace, settings, state, managed, scannedAck } = facts;
  const covering = coveringPolicy(facts, settings.identity);
  const cause = describeForeign(policy, settings.identity);
  const removal = removalCommand(policy, namespace.name);
  return {
    status: 'foreign',
    default: 'withdraw',
    // Without a LimitRange there is nothing to record, and the other identity's state is inherited when it is final.
    state: state.ok && managed !== undefined ? withCurrentLimit(state.value, managed) : undefined,
    judged: scannedAck === undefined ? undefined : { refusal: cause },
    reason: policy.reason,
    message: covering
      ? `The default is not needed: ${describeCovering(covering)}.`
      : `The default is withheld: ${cause}.${removal ? ` If that is no longer wanted, run: ${removal}` : ''}`,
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
      `Fix it, or forget any hold in it with: ${removal}`,
  };
}

function pendingRow(state: State, { namespace, scan, managed, isIncomplete }: Facts): Row {
  const mustGo = managed !== undefined && isObjected(state, scan);
  const waiting: Row = mustGo ? { ...WAIT, default: 'withdraw', state } : WAIT;
  // What could not be read may be the very policy that made the namespace foreign.
  if (isIncomplete) return waiting;
  return {
    ...waiting,
    status: 'pending',
    dropsScan: true,
    message:
      namespace.labels[STATUS_LABEL] === 'observed'
        ? 'It is no longer only observed. The next scan decides whether it gets the default.'
        : 'What stood in the way is gone. The next scan decides whether the default returns.',
  };
}

/** The recorded scan may be older than whatever removed the default, so it is dropped and made anew. */
function missingRow({ settings }: Facts): Row {
  return {
    status: 'pending',
    default: 'leave',
    dropsScan: true,
    reason: 'LimitRangeMissing',
    message: `The LimitRange ${settings.identity.limitRange} is missing. The next scan decides whether it returns.`,
  };
}

function explainHeld(hold: Hold, { namespace, settings, scan }: Facts): Explanation {
  const blocker = scan?.blockers[0];
  const { reason, message } = blocker
    ? { reason: blocker.reason, message: describeBlocker(blocker) }
    : explainHold(hold);
  const first = blocker ? `${fixForBlocker(blocker)}, then ` : '';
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
    const isWithheld = status === 'held' || status === 'foreign' || status === 'invalid' || reason === 'UnsafeTalos';
    notices.push({ type: isWithheld ? 'Warning' : 'Normal', reason, message });
  } else if (reason === 'Acknowledged' && limitRange === 'repair') notices.push({ type: 'Normal', reason, message });
  if (row.judged?.refusal !== undefined) {
    const message = `The acknowledgement was refused and removed: ${row.judged.refusal}.`;
    notices.push({ type: 'Warning', reason: 'AcknowledgementRefused', message });
  }
  return { status, reason, message, patch, limitRange, notices };
}

function labelsFor({ status, perPodLimit, reason }: Row, { isIncomplete }: Facts): NamespacePatch['labels'] {
  if (status === undefined) return {};
  // Per-pod defaults go on covering new pods while the LimitRange is away.
  if (reason === 'LimitRangeMissing') return { [STATUS_LABEL]: status };
  // The label hands out per-pod defaults, so an incomplete read may remove it but not write it.
  if (isIncomplete && perPodLimit !== undefined) return { [STATUS_LABEL]: status };
  return { [STATUS_LABEL]: status, [LIMIT_LABEL]: perPodLimit === undefined ? null : formatQuantity(perPodLimit) };
}

function annotationsFor(row: Row, { namespace, settings: { identity }, scan }: Facts): NamespacePatch['annotations'] {
  return {
    ...(row.state && stateAnnotation(namespace, identity, row.state)),
    ...(row.judged && scan && { [identity.ackKey]: null, [SCAN_ANNOTATION]: formatScan({ ...scan, ack: undefined }) }),
    ...(row.dropsScan && { [SCAN_ANNOTATION]: outdatedScan(scan, namespace.name) }),
  };
}

function limitRangeWrite(row: Row, { managed, settings }: Facts): ApplyPlan['limitRange'] {
  if (row.default === 'leave') return undefined;
  if (row.default === 'withdraw')
    return managed && managed.metadata.deletionTimestamp === undefined ? 'delete' : undefined;
  if (managed === undefined) return 'create';
  return holdsExactly(managed, settings) ? undefined : 'repair';
}
