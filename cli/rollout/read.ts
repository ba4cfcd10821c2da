import pMap from 'p-map';
import * as z from 'zod';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Cluster, KubeObject, Query } from '../../shared/cluster/cluster.js';
import { describeFailure } from '../../shared/cluster/failure.js';
import { ClusterReader } from '../../shared/cluster/cluster-reader.js';
import { parseObject, readList } from '../../shared/cluster/read.js';
import type { PodSource } from '../../shared/core/analysis/pod-source.js';
import { objectKey } from '../../shared/core/kube/object-ref.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import { isCovered } from '../../shared/core/kube/coverage.js';
import { infoOf, type Kind } from '../../shared/core/kube/kinds.js';
import type { PodUsage } from '../../shared/core/kube/pod-metrics.js';
import { isWorkloadKind } from '../../shared/core/kube/workload.js';
import { budgetSchema } from '../../shared/core/rollout/budget.js';
import { type ControllerDetails, detailsSchemaOf } from '../../shared/core/rollout/controller.js';
import type { RolloutInput, RolloutNamespace } from '../../shared/core/rollout/input.js';
import { type PodDetails, podDetailsSchema, type RolloutPod } from '../../shared/core/rollout/pod.js';
import { asIfEnforced, underAdmit } from '../../shared/core/rollout/current-default.js';
import { auditCurrentState } from '../../shared/core/rollout/current-audit.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { inventoryOf } from '../../shared/snapshot/gather.js';
import { withKubeletStats } from '../../shared/snapshot/kubelet-stats.js';
import { describeGap } from '../output/gaps.js';
import { contextFor } from '../../shared/snapshot/simulate.js';
import { readWithProgress } from '../common/source.js';
import type { History } from '../../shared/core/size/history.js';
import { peaksIn } from '../../shared/core/size/size.js';
import { groupWorkloads } from '../../shared/core/analysis/workload-group.js';

export interface Reading {
  readonly input: RolloutInput;
  /** What could not be judged. */
  readonly warnings: readonly string[];
  readonly usage: readonly PodUsage[];
}

export interface ReadScope {
  /** Only what bears on this pod is read. */
  readonly around?: RolloutPod | undefined;
  /** The cluster whose kubelets are asked for their statistics. */
  readonly kubelets?: ApiCluster | undefined;
  readonly history?: History | undefined;
  /** Plans a namespace that is only observed as if it were enforced. */
  readonly previews?: boolean | undefined;
}

const PARALLEL_LISTS = 8;
const claimSchema = z
  .object({ metadata: z.object({ namespace: z.string(), name: z.string(), deletionTimestamp: z.string().optional() }) })
  .transform(({ metadata }) => metadata);

const blind = (cause: string): Error => new Error(`no step is safe without a full view: ${cause}`);

/** The targeted namespaces, or the named ones among them. */
export async function readRollout(
  cluster: Cluster,
  settings: Settings,
  names: readonly string[],
  { around, kubelets, previews, history }: ReadScope = {},
): Promise<Reading> {
  const details = new Details();
  const [source, budgets] = await Promise.all([
    readWithProgress(cluster, settings, {
      onObject: (kind, object) => details.add(kind, object),
      narrow: around && ((kind) => narrowings(kind, around)),
    }).then((read) => (kubelets ? withKubeletStats(read, kubelets) : read)),
    readList(cluster, 'PodDisruptionBudget', budgetSchema, { namespace: around?.namespace }),
  ]);
  const reader = new ClusterReader(contextFor(source.snapshot, settings), settings);
  const [{ assessments, gaps }, policies] = await Promise.all([reader.assess({ probes: false }), reader.policies()]);
  const [blindSpot] = [
    ...source.gaps.filter(({ kind, mayHideBlockers }) => mayHideBlockers || kind === 'Node').map((gap) => gap.message),
    ...[...reader.failures, ...gaps, ...policies.gaps, ...budgets.gaps].map(describeFailure),
  ];
  if (blindSpot !== undefined) throw blind(blindSpot);

  const namespaces = assessments
    .filter(({ isInScope, namespace }) => isInScope && (names.length === 0 || names.includes(namespace.name)))
    .map(({ managed, currentBlockers: blockers, ...each }) => ({
      ...each,
      ...policies.of(each.namespace.name),
      ours: managed,
      standingBlockers: blockers,
      blockers,
    }))
    .map((each): typeof each & RolloutNamespace => underAdmit(previews ? asIfEnforced(each) : each));
  const unknown = names.find((name) => !namespaces.some(({ namespace }) => namespace.name === name));
  if (unknown !== undefined && around === undefined)
    throw new InputError(`${quote(unknown)} is not a targeted namespace; see "headroom status", or pass --namespaces`);

  // A rollout goes by the current state, and not by what a reconcile would leave.
  const { items: limitRanges } = await reader.limitRanges();
  const audited = { ...inventoryOf(source), limitRanges, history, forecasts: namespaces };
  const unchecked = source.snapshot.unchecked.filter(({ kind }) => kind !== 'PodMetrics');
  const pods = withDetails(audited.sources, details.pods);
  const claiming = new Set(pods.filter((pod) => pod.claims.length > 0 && !isCovered(pod)).map((pod) => pod.namespace));
  const namespaceNames = namespaces.map(({ namespace }) => namespace.name).filter((name) => claiming.has(name));
  return {
    input: {
      namespaces,
      pods,
      deletedClaims: await readDeletedClaims(cluster, namespaceNames),
      controllers: withDetails(audited.sources, details.controllers),
      budgets: budgets.items,
      scalers: audited,
      ...auditCurrentState(namespaces, audited),
    },
    warnings: [
      ...namespaces
        .filter((each) => each.otherDefault?.from === 'enforcing')
        .map(({ namespace }) => `${namespace.name} is only observed, so this is the plan that enforcing it would give`),
      ...source.gaps.map(describeGap),
      ...(history?.gaps ?? []).map(({ message }) => message),
      ...unchecked.map(({ message }) => message),
    ],
    usage: history ? peaksIn(groupWorkloads(audited.sources), audited).usageAtPeak() : audited.usage,
  };
}

async function readDeletedClaims(cluster: Cluster, namespaces: string[]): Promise<RolloutInput['deletedClaims']> {
  const lists = await pMap(
    namespaces,
    (namespace) => readList(cluster, 'PersistentVolumeClaim', claimSchema, { namespace }),
    { concurrency: PARALLEL_LISTS },
  );
  const [gap] = lists.flatMap(({ gaps }) => gaps);
  if (gap !== undefined) throw blind(describeFailure(gap));
  return lists.flatMap(({ items }) => items.filter(({ deletionTimestamp }) => deletionTimestamp));
}

class Details {
  readonly pods = new Map<string, PodDetails>();
  readonly controllers = new Map<string, ControllerDetails>();

  add(kind: Kind, object: KubeObject): void {
    if (!isWorkloadKind(kind)) return;
    const { namespace = '', name = '' } = object.metadata;
    const key = objectKey({ namespace, kind, name });
    if (kind === 'Pod') this.pods.set(key, parseObject(kind, podDetailsSchema, object));
    else this.controllers.set(key, parseObject(kind, detailsSchemaOf(kind), object));
  }
}

function withDetails<T>(sources: readonly PodSource[], details: ReadonlyMap<string, T>): (PodSource & T)[] {
  return sources.flatMap((source) => {
    const own = details.get(objectKey(source));
    // On Node 20 two spreads would give each pod a hidden class of its own, which slows every later look at it.
    return own === undefined ? [] : [Object.assign({}, source, own)];
  });
}

/** Other namespaces bear on a pod through these: they rank its node's victims, or make its namespace a target. */
const UNBOUNDED: readonly Kind[] = ['PodMetrics', 'LimitRange', 'HelmRelease'];

function narrowings(kind: Kind, { namespace, node }: RolloutPod): Query[] {
  if (kind === 'Namespace') return [{ fields: { 'metadata.name': namespace } }];
  if (kind === 'Pod' && node !== undefined) return [{ fields: { 'spec.nodeName': node } }, { namespace }];
  return infoOf(kind).namespaced && !UNBOUNDED.includes(kind) ? [{ namespace }] : [{}];
}
