import type { Defaults } from '../kube/defaults.js';
import { isSame, type LocalObjectRef, type Owners } from '../kube/owners.js';
import { isLimitFree, type Requests } from '../kube/pod.js';
import { isWorkloadKind } from '../kube/workload.js';
import type { RequestEntry } from '../settings/values.js';
import { OPERATORS_PODS } from './blocked.js';
import { type BlockerCause, denialFigures, type Kept, sightOf } from './causes.js';
import { memoryDenialIn, podDenialIn } from './denial.js';
import type { Warning } from './refusal.js';
import { describeRaises, requestsFor } from './requests.js';

/** What Headroom would change in each workload's next pod. Only a pod that it changes can be denied because of it. */
export class PodChanges {
  constructor(
    private readonly workloads: readonly Kept[],
    private readonly owners: Owners,
    private readonly entries: readonly RequestEntry[],
  ) {}

  mayGetDefault(subject: LocalObjectRef): boolean {
    const seen = sightOf(subject, this.workloads, this.owners);
    // A built-in workload that is not in sight is gone. Of an operator's pods, only a whole one proves anything.
    const isUnknown = !isWorkloadKind(subject.kind) && seen.every(({ isFragment }) => isFragment);
    return isUnknown || seen.some(({ pod }) => pod.containers.some(isLimitFree));
  }

  mayBeChanged(subject: LocalObjectRef): boolean {
    return this.mayGetDefault(subject) || this.raisesOf(subject).size > 0;
  }

  /** The reported denials that count by themselves. The rest are left to the probe, if there is one. */
  reportedDenials(warnings: readonly Warning[], defaults: Defaults, hasProbe: boolean): BlockerCause[] {
    return warnings.flatMap((warning) => {
      const { about } = warning;
      // Where a template's only change is a raise, the probe can tell whether that is at fault.
      if (hasProbe && isWorkloadKind(about.kind) && !this.mayGetDefault(about)) return [];
      const quote = this.isRaisedUnseen(about) ? podDenialIn(warning)?.quote : memoryDenialIn(warning);
      if (quote === undefined) return [];
      // An operator may report on its top resource, while its pods name a child of that, or nothing.
      const isNamedByPods =
        isWorkloadKind(about.kind) || this.workloads.some(({ controller }) => controller && isSame(controller, about));
      const maker = isNamedByPods ? undefined : OPERATORS_PODS;
      return this.withRaises({ in: about, maker, reason: 'DeniedByPolicy', figures: denialFigures(quote, defaults) });
    });
  }

  /** Adds any raised requests to a denial's figures, since they may be what the policy objects to. */
  withRaises(denial: BlockerCause): BlockerCause {
    const raises = this.raisesOf(denial.in);
    if (raises.size === 0) return denial;
    return { ...denial, figures: `${denial.figures}; --requests gives it ${describeRaises(raises)}` };
  }

  /** The probe has no pod of such an operator to try, so any denial may be of the raise, whatever its words. */
  private isRaisedUnseen(subject: LocalObjectRef): boolean {
    const seen = sightOf(subject, this.workloads, this.owners);
    return this.raisesOf(subject).size > 0 && !seen.some(({ kind }) => isWorkloadKind(kind));
  }

  private raisesOf(subject: LocalObjectRef): Requests {
    const wanted = requestsFor(this.entries, this.owners.workloadOf(subject));
    const isGone =
      wanted.size > 0 && isWorkloadKind(subject.kind) && sightOf(subject, this.workloads, this.owners).length === 0;
    return isGone ? new Map() : wanted;
  }
}
