import { type Blocker, blockerKey, podBlockers } from './blockers.js';
import { parseWith } from './json.js';
import type { LimitRange } from './limit-range.js';
import type { Quantity } from './quantity.js';
import { quotesRefusal, type Warning, warningSchema } from './refusal.js';
import type { Defaults } from './settings.js';
import { mayCreatePods, parseWorkload, type Workload, WORKLOAD_KINDS, type WorkloadKind } from './workload.js';

export const EVIDENCE_KINDS = [...WORKLOAD_KINDS, 'Event'] as const;
export type EvidenceKind = WorkloadKind | 'Event';

export interface FoundBlocker extends Blocker {
  readonly request: Quantity;
  /** The existing pods that show it. */
  readonly pods: readonly string[];
}

export interface Findings {
  /** Largest request first, templates before pods. */
  readonly blockers: readonly FoundBlocker[];
  /** What could not be read or understood. A scan with any is partial. */
  readonly gaps: readonly string[];
}

interface Named {
  readonly kind: string;
  readonly name: string;
}

/** Takes one namespace's objects in any order and keeps only what bears on its blockers, so pages can be let go. */
export class Evidence {
  private readonly blocking: Workload[] = [];
  private readonly refusals: Warning[] = [];
  private readonly finishedJobs = new Set<string | undefined>();
  private readonly parents = new Map<string, Named>();
  private readonly gaps: string[] = [];

  /** Objects are judged against each of these defaults. */
  constructor(private readonly defaults: readonly Defaults[]) {}

  add(kind: EvidenceKind, object: { readonly metadata: { readonly name?: string } }): void {
    const problem = kind === 'Event' ? this.addEvent(object) : this.addWorkload(kind, object);
    if (problem !== undefined) this.addGap(`${kind} ${object.metadata.name} cannot be understood (${problem})`);
  }

  addGap(gap: string): void {
    this.gaps.push(gap);
  }

  /** `ours` is our LimitRange, if it exists: a refusal counts only from its creation on. */
  conclude(ours: LimitRange | undefined): Findings {
    const predicted = this.predictedBlockers();
    return { blockers: [...predicted, ...this.unpredictedRefusals(ours, predicted)], gaps: [...this.gaps].sort() };
  }

  private addEvent(object: unknown): string | undefined {
    const parsed = parseWith(warningSchema, object);
    if (!parsed.ok) return parsed.problem;
    if (this.defaults.some(({ limit }) => quotesRefusal(parsed.value.message, limit))) this.refusals.push(parsed.value);
    return undefined;
  }

  private addWorkload(kind: WorkloadKind, object: unknown): string | undefined {
    const parsed = parseWorkload(kind, object);
    if (!parsed.ok) return parsed.problem;
    const workload = parsed.value;
    const { controller } = workload;
    if (kind === 'Job' && workload.ended !== undefined) this.finishedJobs.add(workload.uid);
    if (
      (kind === 'ReplicaSet' && controller?.kind === 'Deployment') ||
      (kind === 'Job' && controller?.kind === 'CronJob')
    ) {
      this.parents.set(`${kind}/${workload.name}`, { kind: controller.kind, name: controller.name });
    }
    if (this.defaults.some((defaults) => isBlocking(workload, defaults))) this.blocking.push(workload);
    return undefined;
  }

  private predictedBlockers(): FoundBlocker[] {
    const sightings = this.blocking
      .filter(
        ({ ended, controller }) => !(ended === 'Failed' && controller?.uid && this.finishedJobs.has(controller.uid)),
      )
      .flatMap((workload) =>
        this.defaults
          .flatMap((defaults) => podBlockers(workload.pod, defaults))
          .map((cause) => ({
            ...this.ownerOf(workload),
            ...cause,
            pod: workload.kind === 'Pod' ? workload.name : undefined,
          })),
      )
      .sort(
        (a, b) =>
          Number(b.request > a.request) - Number(b.request < a.request) ||
          Number(a.pod !== undefined) - Number(b.pod !== undefined) ||
          byKey(a, b),
      );
    const blockers = new Map<string, FoundBlocker & { pods: string[] }>();
    for (const { pod, ...sighting } of sightings) {
      const blocker = blockers.get(blockerKey(sighting)) ?? { ...sighting, pods: [] };
      if (pod !== undefined && !blocker.pods.includes(pod)) blocker.pods.push(pod);
      blockers.set(blockerKey(sighting), blocker);
    }
    return [...blockers.values()];
  }

  private ownerOf(workload: Workload): Named {
    const { controller } = workload;
    // A mirror pod's controller is its Node, which nobody can edit to mend it.
    return this.topOf(workload.kind === 'Pod' && controller && controller.kind !== 'Node' ? controller : workload);
  }

  private topOf({ kind, name }: Named): Named {
    return this.parents.get(`${kind}/${name}`) ?? { kind, name };
  }

  private unpredictedRefusals(ours: LimitRange | undefined, predicted: readonly Named[]): FoundBlocker[] {
    if (ours === undefined) return [];
    const since = Date.parse(ours.metadata.creationTimestamp ?? '');
    const refused = new Map<string, FoundBlocker>();
    for (const { about, lastSeen } of this.refusals) {
      const blocker: FoundBlocker = { ...this.topOf(about), reason: 'RejectedByDefault', request: 0n, pods: [] };
      const isPredicted = predicted.some(({ kind, name }) => kind === blocker.kind && name === blocker.name);
      if (!(lastSeen < since) && !isPredicted) refused.set(blockerKey(blocker), blocker);
    }
    return [...refused.values()].sort(byKey);
  }
}

function byKey(a: Blocker, b: Blocker): number {
  const [first, second] = [blockerKey(a), blockerKey(b)];
  return Number(first > second) - Number(first < second);
}

function isBlocking(workload: Workload, defaults: Defaults): boolean {
  return mayCreatePods(workload) && podBlockers(workload.pod, defaults).length > 0;
}

/** True only when the object is understood and, by itself, blocks nothing. */
export function isHarmless(kind: EvidenceKind, object: unknown, defaults: Defaults): boolean {
  if (kind === 'Event') {
    const warning = parseWith(warningSchema, object);
    return warning.ok && !quotesRefusal(warning.value.message, defaults.limit);
  }
  const workload = parseWorkload(kind, object);
  return workload.ok && !isBlocking(workload.value, defaults);
}
