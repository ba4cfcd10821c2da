import type { LocalObjectRef, Owners } from '../kube/owners.js';
import { isLimitFree, type Requests } from '../kube/pod.js';
import { isWorkloadKind } from '../kube/workload.js';
import type { RequestEntry } from '../settings/values.js';
import { type BlockerCause, type Kept, sightOf } from './causes.js';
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

  /** Adds any raised requests to a denial's figures, since they may be what the policy objects to. */
  withRaises(denial: BlockerCause): BlockerCause {
    const raises = this.raisesOf(denial.in);
    if (raises.size === 0) return denial;
    return { ...denial, figures: `${denial.figures}; --requests gives it ${describeRaises(raises)}` };
  }

  private raisesOf(subject: LocalObjectRef): Requests {
    const wanted = requestsFor(this.entries, this.owners.workloadOf(subject));
    const isGone =
      wanted.size > 0 && isWorkloadKind(subject.kind) && sightOf(subject, this.workloads, this.owners).length === 0;
    return isGone ? new Map() : wanted;
  }
}
