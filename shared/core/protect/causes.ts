// Turns what the evidence has kept into blockers.
import { CUSTOM, groupOf, isCustom } from '../kube/kinds.js';
import { isSame, type LocalObjectRef, type Owners } from '../kube/owners.js';
import { formatMemory, type PodUsage } from '../kube/pod-metrics.js';
import { isLimitFree } from '../kube/pod.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import type { Workload } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { compareText } from '../base/text.js';
import { type MemoryTarget, unsizedContainers } from './autoscaler.js';
import { type Blocker, blockerKey, figuresOf, harmsPerPod, podBlockers } from './blockers.js';
import { harmfulEffects } from './effects.js';
import { quotesRefusal, refusedRequest, type Warning } from './refusal.js';
import { type Autoscaler, scaledLimits } from './vertical-autoscaler.js';

export interface FoundBlocker extends Blocker {
  readonly request: Quantity;
  /** The existing pods that show it. */
  readonly pods: readonly string[];
  /** The workloads that make its pods, where it is named after the custom resource above them. */
  readonly makers?: readonly LocalObjectRef[];
}

export type Kept = Pick<
  Workload,
  'kind' | 'name' | 'controller' | 'isMirror' | 'ended' | 'pod' | 'path' | 'isFragment' | 'asks' | 'memoryConfig'
>;

/** One object that shows a blocker. */
export interface BlockerCause extends Pick<Blocker, 'reason' | 'container' | 'figures'> {
  readonly in: LocalObjectRef & Partial<Kept>;
  readonly request?: Quantity;
  /** What else admit must leave alone for it. */
  readonly maker?: LocalObjectRef | undefined;
}

const limitOf = ({ limit }: Defaults): string => `the default limit is ${formatQuantity(limit)}`;

export function refusedPods(workloads: readonly Kept[], defaults: Defaults, minor: number | undefined): BlockerCause[] {
  return workloads.flatMap((workload) =>
    podBlockers(workload.pod, defaults, minor).map((cause) => ({
      ...cause,
      in: workload,
      figures: figuresOf(cause, workload, defaults, minor),
    })),
  );
}

export function harmedPods(workloads: readonly Kept[], defaults: Defaults): BlockerCause[] {
  return workloads
    .filter(({ isMirror }) => !isMirror)
    .flatMap((each) =>
      harmfulEffects(each.pod, each.memoryConfig, defaults).map((effect) => ({ ...effect, in: each })),
    );
}

export function verticallyScaled(
  autoscalers: readonly Autoscaler[],
  workloads: readonly Kept[],
  owners: Owners,
  defaults: Defaults,
): BlockerCause[] {
  return autoscalers.flatMap((autoscaler) => {
    const seen = sightOf(autoscaler.spec.targetRef, workloads, owners).filter(({ isFragment }) => !isFragment);
    // A running pod's request may be the autoscaler's own doing, so pods count only where there is no template.
    const templates = seen.filter(({ kind }) => kind !== 'Pod');
    return (templates.length > 0 ? templates : seen).flatMap((each) =>
      scaledLimits(each.pod, autoscaler, defaults).map((effect) => ({ ...effect, in: each })),
    );
  });
}

export function reportedRefusals(warnings: readonly Warning[], defaults: Defaults): BlockerCause[] {
  return warnings
    .filter(({ message }) => quotesRefusal(message, defaults.limit))
    .map(({ about, message }) => {
      const request = refusedRequest(message);
      const asks = request === undefined ? '' : `it requests ${formatQuantity(request)}; `;
      return { in: about, reason: 'RejectedByDefault', figures: asks + limitOf(defaults) };
    });
}

export function denialFigures(quote: string, defaults: Defaults): string {
  return `${quote}; ${limitOf(defaults)} and the default request ${formatQuantity(defaults.request)}`;
}

/** What is in sight of a workload: its template, or the pods that name it or its top owner. */
export function sightOf(subject: LocalObjectRef, workloads: readonly Kept[], owners: Owners): Kept[] {
  const workload = owners.workloadOf(subject);
  return workloads.filter(
    (each) => isSame(owners.workloadOf(each), workload) || isSame(owners.topOwnerOf(each), workload),
  );
}

export function causeOnRecord({ kind, name, container, reason, figures }: Blocker): BlockerCause {
  return { in: { kind, name }, container, reason, figures };
}

export function scaledWorkloads(
  targets: readonly MemoryTarget[],
  workloads: readonly Kept[],
  owners: Owners,
  { request }: Defaults,
): BlockerCause[] {
  // The autoscaler cannot divide by a request of zero, so the target stays inert.
  if (request === 0n) return [];
  return targets.flatMap((target) =>
    sightOf(target.workload, workloads, owners)
      .filter(({ isFragment }) => !isFragment)
      .flatMap((workload) =>
        unsizedContainers(workload.pod, target).map(({ name }): BlockerCause => ({
          in: workload,
          container: name,
          reason: 'AutoscalerReadsRequest',
          figures: `HorizontalPodAutoscaler ${target.autoscaler} aims at ${target.percent ?? 80}% of the request; the default request is ${formatQuantity(request)}`,
        })),
      ),
  );
}

export function outgrownPods(
  usage: ReadonlyMap<string, PodUsage>,
  workloads: readonly Kept[],
  defaults: Defaults,
): BlockerCause[] {
  // The default never reaches a static pod.
  const pods = workloads.filter(({ kind, isMirror, ended }) => kind === 'Pod' && !isMirror && ended === undefined);
  return pods.flatMap((workload) =>
    (usage.get(workload.name)?.containers ?? [])
      .filter(
        ({ name, memory }) =>
          memory >= defaults.limit && workload.pod.containers.some((each) => each.name === name && isLimitFree(each)),
      )
      .map(({ name, memory }): BlockerCause => ({
        in: workload,
        container: name,
        request: memory,
        reason: 'UsageAboveDefault',
        figures: `it uses ${formatMemory(memory)}; ${limitOf(defaults)}`,
      })),
  );
}

/** One blocker for each cause, under the name of its workload or of the custom resource that describes it. */
export function toBlockers(all: readonly BlockerCause[], owners: Owners): FoundBlocker[] {
  const placed = all.map((blockerCause) => ({
    ...blockerCause,
    top: owners.topOwnerOf(blockerCause.in),
    workload: owners.workloadOf(blockerCause.in),
  }));
  const described = placed.filter((each) => each.in.path !== undefined && isSame(each.in, each.top));
  const predicted = placed.filter(({ reason }) => reason !== 'RejectedByDefault');
  const blockerCauses = placed
    .filter(
      ({ reason, top, workload }) =>
        reason !== 'RejectedByDefault' ||
        !predicted.some((each) => isSame(each.workload, workload) || isSame(each.workload, top)),
    )
    .map((own) => {
      const pod = own.in.kind === 'Pod' && own.in.pod !== undefined ? own.in.name : undefined;
      const source = described.includes(own)
        ? own
        : (described.find(({ top, reason }) => isSame(top, own.top) && reason === own.reason) ?? own);
      const { reason, container, figures, request = 0n, workload, top } = source;
      const blocker = {
        kind: workload.kind,
        name: workload.name,
        ...(container && { container }),
        reason,
        figures,
        request,
      };
      const maker = own.maker ?? (isSame(own.workload, workload) ? undefined : own.workload);
      return { ...blocker, ...whereToEdit(source.in, workload, top), pod, maker };
    })
    .sort(
      (a, b) =>
        // These come first, since apply must see them among the few that are recorded.
        Number(harmsPerPod(b)) - Number(harmsPerPod(a)) ||
        Number(a.reason === 'RejectedByDefault') - Number(b.reason === 'RejectedByDefault') ||
        Number(b.request > a.request) - Number(b.request < a.request) ||
        Number(a.pod !== undefined) - Number(b.pod !== undefined) ||
        compareText(blockerKey(a), blockerKey(b)),
    );
  const blockers = new Map<string, Omit<FoundBlocker, 'pods'> & { pods: Set<string> }>();
  for (const { pod, maker, ...blockerCause } of blockerCauses) {
    const blocker: NonNullable<ReturnType<typeof blockers.get>> = blockers.get(blockerKey(blockerCause)) ?? {
      ...blockerCause,
      pods: new Set(),
    };
    if (pod !== undefined) blocker.pods.add(pod);
    blockers.set(
      blockerKey(blockerCause),
      maker ? { ...blocker, makers: [...(blocker.makers ?? []), maker] } : blocker,
    );
  }
  return [...blockers.values()].map((blocker) => ({ ...blocker, pods: [...blocker.pods] }));
}

/** The top owner's field, where that is not the workload's own template. */
export function whereToEdit(
  { path }: Partial<Kept>,
  workload: LocalObjectRef,
  top: LocalObjectRef,
): Pick<Blocker, 'owner' | 'path'> {
  if (path !== undefined && isSame(workload, top)) return { path };
  const kind = `${top.kind}.${groupOf(top.apiVersion ?? '')}`;
  const [[main] = []] = (isCustom(kind) && CUSTOM.get(kind)?.paths) || [];
  return {
    ...(!isSame(workload, top) && { owner: `${top.kind} ${top.name}` }),
    ...(main !== undefined && { path: `spec.${main}` }),
  };
}
