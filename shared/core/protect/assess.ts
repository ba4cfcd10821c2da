// The one judgement of a namespace. The event filter, the resync, scan, status, ack and the audit all go by it.
import { LIMIT_LABEL, STATUS_LABEL, statusOf } from '../kube/identity.js';
import { defaultsOf, type LimitRange } from '../kube/limit-range.js';
import type { Namespace } from '../kube/objects.js';
import type { LocalObjectRef } from '../kube/owners.js';
import type { WorkloadKind } from '../kube/workload.js';
import { isEnabled, type Settings, settingsIn } from '../settings/settings.js';
import type { Defaults } from '../kube/defaults.js';
import { entryFor } from './ack-entry.js';
import type { MemoryTarget } from './autoscaler.js';
import { Evidence, type Findings, type FoundBlocker } from './evidence.js';
import { isScanFor, readScan } from './scan.js';
import type { Blocker } from './blockers.js';
import { acknowledges, readAck, readState } from './state.js';
import type { Targeting } from './targets.js';
import type { Autoscaler } from './vertical-autoscaler.js';
import type { RunningPods } from './running-pods.js';

export interface ScopeInput {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly targeting: Targeting;
  readonly managed: LimitRange | undefined;
}

/** The half of an assessment that comes before the evidence, and says what to gather. */
export interface Scope extends ScopeInput {
  /** Whether Headroom answers for this namespace: it is targeted, or may be and has been. */
  readonly isInScope: boolean;
  /** Whether it is in scope and Headroom is enabled, so that its workloads are read. */
  readonly isScanned: boolean;
  /** What our LimitRange hands out, where that is not what `settings` ask for. */
  readonly current: Defaults | undefined;
}

export interface Assessment extends Scope {
  /** The blockers that count: those of the configured default, and of a current one that may not be updated. */
  readonly findings: Findings;
  /** The blockers of the default that our LimitRange hands out now. */
  readonly currentBlockers: readonly FoundBlocker[];
  /** Whether our LimitRange exists, or may: true when that could not be read. */
  readonly mayHaveDefault: boolean;
  /** Of the objects that show a blocker: see `Evidence.revisions`. */
  readonly revisions: readonly string[];
  readonly memoryTargets: readonly MemoryTarget[];
  readonly autoscalers: readonly Autoscaler[];
  readonly probedKinds: readonly WorkloadKind[];
  /** What was found of a foreign mutation and of the nodes: see `ScanInput`. */
  readonly mutation?: string | null | undefined;
  readonly unsafeTalos?: string | null | undefined;
  /** The pods that still have a default of ours, where a quota or a policy may trip over it. */
  readonly defaultedPods: readonly string[];
  /** Undefined where the scan was partial. */
  readonly running: RunningPods | undefined;
  readonly withoutPods: readonly LocalObjectRef[];
}

/** The settings as they apply in one namespace. */
export function effectiveSettings({ namespace, settings, managed }: Omit<ScopeInput, 'targeting'>): Settings {
  // A misspelt key may have been meant as the limit, so all that is known is the current default.
  if (settings.unknownKeys?.length) return { ...settings, ...(defaultsOf(managed) ?? { limit: 0n }) };
  return settingsIn(settings, namespace.name);
}

export function scopeOf(input: ScopeInput): Scope {
  const { namespace, targeting, managed } = input;
  const settings = effectiveSettings(input);
  const wasManaged = STATUS_LABEL in namespace.labels || managed !== undefined;
  // An unknown target must not hide a blocker from a namespace that may have our default.
  const isInScope = targeting === 'targeted' || (targeting === 'unknown' && wasManaged);
  const given = defaultsOf(managed);
  const current = given?.limit === settings.limit && given.request === settings.request ? undefined : given;
  return { namespace, targeting, managed, settings, isInScope, isScanned: isInScope && isEnabled(settings), current };
}

/** What a namespace's objects are judged by. */
export interface Criteria {
  /** The configured default, and the current one where it differs. */
  readonly defaults: readonly Defaults[];
  /** The defaults that running pods may have been given. */
  readonly given: readonly Defaults[];
}

export function criteriaOf({ namespace, settings, current }: Scope): Criteria {
  const state = readState(namespace, settings.identity);
  const lastLimit = state.ok ? state.value.lastLimit : undefined;
  const others = current === undefined ? [] : [current];
  return {
    defaults: [{ limit: settings.limit, request: settings.request }, ...others],
    given: [...others, ...(lastLimit === undefined ? [] : [{ limit: lastLimit, request: settings.request }])],
  };
}

export function evidenceFor({ defaults, given }: Criteria): Evidence {
  return new Evidence(defaults, given);
}

/**
 * Withdrawing the default ends a policy's denials, so during the hold nothing shows whether the policy still objects.
 * The denials on record stand until someone acknowledges the hold.
 */
export function recordedDenials({ namespace, settings, managed }: Scope): Blocker[] {
  const [state, scan] = [readState(namespace, settings.identity), readScan(namespace)];
  const hold = state.ok ? state.value.hold : undefined;
  if (hold === undefined || !isScanFor(scan, settings)) return [];
  if (acknowledges(readAck(namespace, settings.identity) ?? '', hold) || entryFor(namespace, settings, managed))
    return [];
  return scan.blockers.filter(({ reason }) => reason === 'DeniedByPolicy');
}

/** The measured blockers on record. They stand while the metrics are down, which says nothing of the pods. */
export function lastMeasured({ namespace, settings }: Scope): Blocker[] {
  const scan = readScan(namespace);
  return isScanFor(scan, settings) ? scan.blockers.filter(({ reason }) => reason === 'UsageAboveDefault') : [];
}

/** Whether an entry of the settings would lower the limit on this scan, with nobody looking. */
export function awaitsLowering({ namespace, settings, managed }: Scope): boolean {
  return entryFor(namespace, settings, managed)?.lowering !== undefined;
}

/** `isManagedKnown` is false where our LimitRange could not be read. */
export function assess(scope: Scope, evidence: Evidence, isManagedKnown: boolean): Assessment {
  const { settings, current, managed } = scope;
  const configured = evidence.conclude(managed, [settings], LIMIT_LABEL in scope.namespace.labels);
  const countsCurrent = current !== undefined && (configured.gaps.length > 0 || mayStayAsItIs(scope));
  const { blockers } = current === undefined ? configured : evidence.conclude(managed, [current]);
  return {
    ...scope,
    findings: countsCurrent ? evidence.conclude(managed, [settings, current]) : configured,
    currentBlockers: managed === undefined ? [] : blockers,
    mayHaveDefault: managed !== undefined || !isManagedKnown,
    revisions: evidence.revisions,
    memoryTargets: evidence.memoryTargets,
    autoscalers: evidence.autoscalers,
    probedKinds: [...evidence.probedKinds].sort(),
    defaultedPods: [...evidence.defaultedPods].sort(),
    running: configured.gaps.length === 0 ? evidence.running : undefined,
    withoutPods: [...evidence.withoutPods.values()],
  };
}

/** Whether apply cannot be counted on to bring our LimitRange up to date right after this scan. */
function mayStayAsItIs({ namespace, settings, targeting }: Scope): boolean {
  const state = readState(namespace, settings.identity);
  if (targeting === 'unknown' || !state.ok || statusOf(namespace) !== 'protected') return true;
  // It has had a scan for the raised limit already, and has not acted on it.
  return isScanFor(readScan(namespace), settings) && (state.value.lastLimit ?? 0n) < settings.limit;
}
