import { type Parsed, parseWith } from '../base/json.js';
import { withoutLookalikes } from '../kube/as-written.js';
import { countsForCoverage, type Coverage, isWithoutPods } from '../kube/coverage.js';
import { describedPods } from '../kube/custom-resource.js';
import { CUSTOM, isCustom, nameOf } from '../kube/kinds.js';
import type { LimitRange } from '../kube/limit-range.js';
import { isSame, type LocalObjectRef, Owners } from '../kube/owners.js';
import { type PodUsage, podUsageSchema } from '../kube/pod-metrics.js';
import { DERIVES_LATE_FROM, isLimitFree, type PodSpec } from '../kube/pod.js';
import { max } from '../kube/quantity.js';
import {
  isWorkloadKind,
  mayCreatePods,
  parseWorkload,
  specOnNode,
  type Workload,
  WORKLOAD_KINDS,
  type WorkloadKind,
} from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { type MemoryTarget, memoryTargetsSchema, unsizedContainers } from './autoscaler.js';
import { type Blocked, isBlockedWorkload } from './blocked.js';
import { type Blocker, podBlockers } from './blockers.js';
import { PodChanges } from './changes.js';
import { podDenialIn } from './denial.js';
import { harmfulEffects } from './effects.js';
import { type ExtraKind, isExtraKind } from './extra-evidence.js';
import { checkPodFast } from './fast-pod-check.js';
import { isProbed } from './probe.js';
import { quotesRefusal, type Warning, warningSchema } from './refusal.js';
import {
  causeOnRecord,
  type FoundBlocker,
  harmedPods,
  type Kept,
  outgrownPods,
  refusedPods,
  reportedRefusals,
  scaledWorkloads,
  type BlockerCause,
  toBlockers,
  verticallyScaled,
} from './causes.js';
import { type Autoscaler, autoscalerSchema, scaledLimits } from './vertical-autoscaler.js';
import { RunningPods } from './running-pods.js';
import { scalerOf } from './requests.js';
import { containerKey, type RequestEntry } from '../settings/values.js';
import { killerFactsOf } from '../kube/exposure.js';

export type { FoundBlocker };

export const EVIDENCE_KINDS = [...WORKLOAD_KINDS, 'Event'] as const;
export type EvidenceKind = WorkloadKind | 'Event';

/** Whether objects of this kind are evidence, extra or not. */
export function isEvidenceKind(kind: string): kind is EvidenceKind | ExtraKind {
  return kind === 'Event' || isWorkloadKind(kind) || isExtraKind(kind);
}

export interface Findings {
  /** Largest request first, templates before pods. */
  readonly blockers: readonly FoundBlocker[];
  /** What could not be read or understood. A scan with any is partial. */
  readonly gaps: readonly string[];
  /** Stands for the reported denials of pods that Headroom would change, whatever their words, and changes with them. */
  readonly denials?: string;
  /** The workloads whose denial on record counts no longer. */
  readonly cleared?: readonly LocalObjectRef[];
  /** The entries of the setting `requests`, without their amounts, whose request an autoscaler goes by. */
  readonly autoscaled?: readonly string[];
}

/** Takes one namespace's objects in any order and keeps only what bears on its blockers, so pages can be let go. */
export class Evidence {
  /** One for each object that shows a blocker. It stays the same through a change of status, and of nothing else. */
  readonly revisions: string[] = [];
  readonly memoryTargets: MemoryTarget[] = [];
  readonly autoscalers: Autoscaler[] = [];
  readonly running = new RunningPods();
  /** The running pods that have a default of ours. Complete only with `namesDefaulted`. */
  readonly defaultedPods = new Set<string>();
  namesDefaulted = false;
  /** Sees each object, for a caller that wants more of it than is kept here. */
  onObject: ((kind: EvidenceKind | ExtraKind, object: Readonly<Record<string, unknown>>) => void) | undefined;
  /** The kinds in which the probe would find a pod to try. */
  readonly probedKinds = new Set<WorkloadKind>();
  /** The workloads that should have pods and have none, by kind and name. */
  readonly withoutPods = new Map<string, LocalObjectRef>();
  /** The server's minor version. It is worth asking for only if `dependsOnVersion`. */
  minor: number | undefined;
  dependsOnVersion = false;
  /** Set when pods were let go before an Event, an autoscaler or a measurement asked about them. Add them again. */
  missesPods = false;
  /** Set when the metrics are served, but did not answer. */
  isUnmeasured = false;
  /** This namespace's entries of the setting `requests`. */
  entries: readonly RequestEntry[] = [];
  hasProbe = false;
  /** What admit has been told to leave alone. */
  blocked: readonly Blocked[] = [];
  /** The workloads whose pods the probe saw denied without the default, and admitted with it. */
  needingDefault: readonly LocalObjectRef[] = [];

  /** Every template, and the pods that matter. */
  private readonly workloads: Kept[] = [];
  private readonly warnings: Warning[] = [];
  private readonly highUsage = new Map<string, PodUsage>();
  private readonly probed: BlockerCause[] = [];
  private readonly earlier: Blocker[] = [];
  private readonly finishedJobs = new Set<string | undefined>();
  private readonly owners = new Owners();
  private readonly gaps = new Set<string>();
  /** The shapes of the pods kept for each controller, since a thousand alike say no more than one. */
  private readonly shapes = new Set<string>();
  private asksAboutPods = false;
  private hasDroppedPods = false;
  private showsBlocker = false;

  /** Objects are judged against each of `defaults`. `given` are the defaults that running pods may have been given. */
  constructor(
    private readonly defaults: readonly Defaults[],
    private readonly given: readonly Defaults[] = [],
  ) {}

  /** Whether nothing that was added could matter, whatever else is in the namespace. Autoscalers aside. */
  get isHarmless(): boolean {
    return !this.showsBlocker && this.warnings.length + this.highUsage.size + this.gaps.size === 0;
  }

  get coverage(): Coverage {
    return this.running.coverage;
  }

  add(kind: EvidenceKind | ExtraKind, object: { readonly metadata: { readonly name?: string } }): void {
    this.onObject?.(kind, object);
    const take = <T>(parsed: Parsed<T>, add: (value: T) => void): void =>
      parsed.ok
        ? add(parsed.value)
        : this.addGap(`${nameOf(kind)} ${object.metadata.name} cannot be understood (${parsed.problem})`);
    if (kind === 'Event') take(parseWith(warningSchema, object), (warning) => this.addWarning(warning));
    else if (kind === 'PodMetrics') take(parseWith(podUsageSchema, object), (usage) => this.addUsage(usage));
    else if (kind === 'HorizontalPodAutoscaler')
      take(parseWith(memoryTargetsSchema, object), (each) => this.addMemoryTargets(each));
    else if (kind === 'VerticalPodAutoscaler')
      take(parseWith(autoscalerSchema, object), (each) => this.addAutoscaler(each));
    else if (isCustom(kind)) {
      take(describedPods(nameOf(kind), object, CUSTOM.get(kind)), (pods) => {
        for (const { workload, isCertain } of pods) if (isCertain) this.addWorkload(workload);
      });
    } else {
      const checked =
        kind === 'Pod' && !this.asksAboutPods && !this.namesDefaulted ? checkPodFast(object, this.defaults) : undefined;
      if (checked === undefined) return take(parseWorkload(kind, object), (workload) => this.addWorkload(workload));
      this.hasDroppedPods = true;
      this.running.add(object.metadata.name, checked.facts);
      if (checked.isProbed || this.entries.some((each) => !isWorkloadKind(each.kind))) this.probedKinds.add('Pod');
    }
  }

  addGap(gap: string): void {
    this.gaps.add(gap);
  }

  addWarning(warning: Warning): void {
    const isDenial = podDenialIn(warning) !== undefined;
    if (isDenial) this.askAboutPods();
    if (isDenial || this.defaults.some(({ limit }) => quotesRefusal(warning.message, limit)))
      this.warnings.push(warning);
  }

  addUsage(usage: PodUsage): void {
    this.running.addUsage(usage);
    if (!usage.containers.some(({ memory }) => this.defaults.some(({ limit }) => memory >= limit))) return;
    this.highUsage.set(usage.name, usage);
    this.askAboutPods();
  }

  addMemoryTargets(targets: readonly MemoryTarget[]): void {
    this.memoryTargets.push(...targets);
    if (targets.length > 0) this.askAboutPods();
  }

  addAutoscaler(autoscaler: Autoscaler): void {
    this.autoscalers.push(autoscaler);
    if (!isWorkloadKind(autoscaler.spec.targetRef.kind)) this.askAboutPods();
  }

  /** Blockers on record that may be out of sight now, and then count while Headroom would change their pods. */
  addEarlierBlockers(blockers: readonly Blocker[]): void {
    this.earlier.push(...blockers);
    if (blockers.length > 0) this.askAboutPods();
  }

  /** What the probe found. */
  addCause(blockerCause: BlockerCause): void {
    this.probed.push(blockerCause);
  }

  addWorkload(workload: Workload): void {
    const { kind, name, controller, isMirror, ended, path, isFragment, asks, memoryConfig } = workload;
    this.takeStock(workload);
    if (!mayCreatePods(workload)) return;
    const pod = this.podOf(workload);
    if (isWorkloadKind(kind) && isProbed(workload, this.entries)) this.probedKinds.add(kind);
    if (countsForCoverage(workload) && this.hasDefault(pod, workload.stored)) this.defaultedPods.add(name);
    const isBlocker = this.mayBeRefused(pod) || this.mayBeScaled(workload) || this.mayBeHarmed(workload, pod);
    this.showsBlocker ||= isBlocker;
    if (isBlocker && workload.uid !== undefined) this.revisions.push(`${workload.uid} ${workload.generation} ${ended}`);
    if (kind === 'Pod' && !isBlocker && !this.highUsage.has(name) && !this.isNewShape(workload, pod))
      this.hasDroppedPods = true;
    else this.workloads.push({ kind, name, controller, isMirror, ended, pod, path, isFragment, asks, memoryConfig });
  }

  /**
   * `managed` is our LimitRange, if it exists: a refusal counts only from its creation on. Without one, a denial counts
   * where `hasPerPodDefaults`, since those meet a policy just the same.
   */
  conclude(managed: LimitRange | undefined, defaults = this.defaults, hasPerPodDefaults = false): Findings {
    const { owners } = this;
    const workloads = this.workloads.filter(
      ({ ended, controller }) => !(ended === 'Failed' && controller?.uid && this.finishedJobs.has(controller.uid)),
    );
    const since = Date.parse(managed?.metadata.creationTimestamp ?? '');
    const recent = this.warnings.filter(({ lastSeen }) => !(lastSeen < since));
    const autoscaled = this.entries.filter((each) => this.isAutoscaled(each));
    const applied = this.entries.filter((each) => !autoscaled.includes(each));
    const changes = new PodChanges(workloads, owners, applied);
    const denials = (managed !== undefined || hasPerPodDefaults ? recent : []).filter(
      (each) => podDenialIn(each) && changes.mayBeChanged(each.about),
    );
    // An Event outlives its policy by an hour, and must not refuse the acknowledgement of its own hold.
    const newDenials = denials.filter(
      ({ about }) => managed !== undefined || !isBlockedWorkload(this.blocked, owners.workloadOf(about)),
    );
    const blockerCauses = defaults.flatMap((each) => [
      ...refusedPods(workloads, each, this.minor),
      ...harmedPods(workloads, each),
      ...verticallyScaled(this.autoscalers, workloads, owners, each),
      ...reportedRefusals(managed === undefined ? [] : recent, each),
      ...changes.reportedDenials(newDenials, each, this.hasProbe),
      ...scaledWorkloads(this.memoryTargets, workloads, owners, each),
      ...outgrownPods(this.highUsage, workloads, each),
    ]);
    const unseen = this.earlier.filter((each) =>
      each.reason === 'UsageAboveDefault'
        ? this.isUnmeasured && changes.mayGetDefault(each)
        : changes.mayBeChanged(each),
    );
    blockerCauses.push(...this.probed.map((cause) => changes.withRaises(cause)), ...unseen.map(causeOnRecord));
    const isHelped = ({ reason, in: subject }: BlockerCause): boolean =>
      reason === 'DeniedByPolicy' && this.needingDefault.some((each) => isSame(each, owners.workloadOf(subject)));
    const blockers = toBlockers(
      blockerCauses.filter((each) => !isHelped(each)),
      owners,
    );
    // A bare pod may be about to be created again. Should a template return, its controller reports the denial anew.
    const fixed = this.blocked.filter((each) => each.kind !== 'Pod' && !changes.mayBeChanged(each));
    const cleared = [...this.needingDefault, ...fixed];
    const reported = denials.map(({ about, lastSeen }) => `${about.kind}/${about.name}@${lastSeen}`);
    return {
      blockers,
      gaps: [...this.gaps].sort(),
      ...(reported.length > 0 && { denials: reported.sort().join() }),
      ...(cleared.length > 0 && { cleared }),
      ...(autoscaled.length > 0 && { autoscaled: autoscaled.map(containerKey) }),
    };
  }

  private isAutoscaled(entry: RequestEntry): boolean {
    const memoryTargets = this.memoryTargets.map((each) => ({ ...each, namespace: entry.namespace }));
    const workload = { ...entry, topOwner: this.owners.topOwnerOf(entry) };
    return scalerOf(workload, entry.container, { autoscalers: this.autoscalers, memoryTargets }) !== undefined;
  }

  /** What is noted of every workload, whether or not it may create pods. */
  private takeStock(workload: Workload): void {
    const { kind, name, ended, uid } = workload;
    this.owners.add(workload);
    if (kind === 'Pod' && ended === undefined) {
      const spec = specOnNode(workload, [...this.defaults, ...this.given]);
      this.running.add(name, killerFactsOf(workload, spec), workload.isMirror);
    }
    if (isWithoutPods(workload)) this.withoutPods.set(`${kind}/${name}`, { kind, name });
    if (kind === 'Job' && ended !== undefined) this.finishedJobs.add(uid);
  }

  private askAboutPods(): void {
    this.asksAboutPods = true;
    this.missesPods ||= this.hasDroppedPods;
  }

  /** Where no template can tell, a limit that equals a default of ours is taken for one. */
  private podOf({ pod, mayHideDefaults, controller }: Workload): PodSpec {
    return mayHideDefaults && !isWorkloadKind(controller?.kind ?? '') ? withoutLookalikes(pod, this.given, true) : pod;
  }

  private mayBeRefused(pod: PodSpec): boolean {
    const [before, since] = [undefined, DERIVES_LATE_FROM].map((minor) =>
      minor !== undefined && Object.keys(pod.resources.limits).length === 0
        ? undefined
        : this.defaults.flatMap((defaults) => podBlockers(pod, defaults, minor)).length,
    );
    this.dependsOnVersion ||= since !== undefined && since !== before;
    return Boolean(before || since);
  }

  private mayBeHarmed({ isMirror, memoryConfig }: Workload, pod: PodSpec): boolean {
    return !isMirror && this.defaults.some((defaults) => harmfulEffects(pod, memoryConfig, defaults).length > 0);
  }

  private mayBeScaled({ kind, name, pod, controller }: Workload): boolean {
    const isAimedAt = (target: LocalObjectRef): boolean => target.kind === kind && target.name === name;
    const isBelow = (target: LocalObjectRef): boolean =>
      kind !== 'Pod' && target.kind === controller?.kind && target.name === controller.name;
    return (
      this.memoryTargets.some((target) => isAimedAt(target.workload) && unsizedContainers(pod, target).length > 0) ||
      this.autoscalers
        .filter(({ spec }) => isAimedAt(spec.targetRef) || isBelow(spec.targetRef))
        .some((each) => this.defaults.some((defaults) => scaledLimits(pod, each, defaults).length > 0))
    );
  }

  /** Another's LimitRange leaves the same annotation, so the limit must be one of ours. admit makes it the request at most. */
  private hasDefault(written: PodSpec, stored: PodSpec): boolean {
    return stored.containers.some(({ limits, requests }, index) => {
      const own = written.containers[index];
      if (limits.memory === undefined || own === undefined || !isLimitFree(own)) return false;
      return [...this.defaults, ...this.given].some(({ limit }) => limits.memory === max(limit, requests.memory));
    });
  }

  private isNewShape({ controller, name }: Workload, { containers }: PodSpec): boolean {
    if (!this.asksAboutPods) return false;
    const sizes = containers.map((each) => [each.name, 'memory' in each.requests, 'memory' in each.limits]);
    const shape = JSON.stringify([controller?.kind, controller?.name ?? name, sizes]);
    return !this.shapes.has(shape) && Boolean(this.shapes.add(shape));
  }
}
