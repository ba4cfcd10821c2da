import pMap from 'p-map';
import { type Evidence, EVIDENCE_KINDS, type EvidenceKind } from '../core/protect/evidence.js';
import type { Cluster, KubeObject, Query } from './cluster.js';
import { type Failure, failureOf } from './failure.js';
import { messageOf } from '../core/base/errors.js';
import type { Kind } from '../core/kube/kinds.js';
import {
  EXTRA_KINDS,
  type ExtraKind,
  isExtraKind,
  NO_METRICS,
  type Unchecked,
  unchecked,
} from '../core/protect/extra-evidence.js';
import { compareText } from '../core/base/text.js';
import { ApiError, hasCode } from './api-error.js';

type AnyKind = EvidenceKind | ExtraKind;

/** Up to this many namespaces are always read one by one. */
const FEW_NAMESPACES = 4;
/** One more request costs about as much as reading this many more objects. */
const OBJECTS_PER_REQUEST = 40;
const PARALLEL_NAMESPACES = 4;
/** So that a few namespaces whose lists hang cannot take every connection. */
const PARALLEL_KINDS = 4;
const LONGEST_FIRST = EVIDENCE_KINDS.toSorted((a, b) => Number(b === 'Pod') - Number(a === 'Pod'));

/** An aggregated API that hangs must not hold up a withdrawal for long. */
const METRICS_DEADLINE_MS = 5000;

export interface EvidenceReading {
  /** The lists that failed, each with its namespace. */
  readonly failures: readonly Failure[];
  readonly unchecked: readonly Unchecked[];
  /** Why the metrics failed, where they are served and allowed. */
  readonly metricsOutage?: string | undefined;
}

/** Adds to each namespace's evidence its workloads, pods and Warning Events, and the extra kinds that can be had. */
export async function readEvidence(
  cluster: Cluster,
  evidence: ReadonlyMap<string, Evidence>,
): Promise<EvidenceReading> {
  const failures: Failure[] = [];
  const skipped = new Map<Kind, Unchecked>();
  let metricsOutage: string | undefined;
  const readOneNamespace = async (kind: AnyKind, namespace: string, sink: Evidence): Promise<void> => {
    try {
      if (skipped.has(kind) && kind === 'PodMetrics') return;
      for await (const { items } of cluster.list(kind, { ...queryFor(kind), namespace }))
        for (const object of items) sink.add(kind, object);
    } catch (error) {
      if (kind === 'PodMetrics') metricsOutage ??= outageIn(error);
      if (isExtraKind(kind) && canDoWithout(kind, error)) skipped.set(kind, unchecked(kind, messageOf(error)));
      else failures.push(failureOf(error, namespace));
    }
  };
  const readKind = async (kind: AnyKind, sinks = evidence): Promise<void> => {
    if (sinks.size > FEW_NAMESPACES && (await readClusterWide(cluster, kind, sinks))) return;
    await pMap(sinks, ([name, sink]) => readOneNamespace(kind, name, sink), { concurrency: PARALLEL_NAMESPACES });
  };
  const failAll = (error: unknown): undefined =>
    void failures.push(...[...evidence.keys()].map((name) => failureOf(error, name)));

  const extraKinds = servedKinds(cluster, EXTRA_KINDS, (each) => skipped.set(each.kind, each)).catch(failAll);
  async function* kinds(): AsyncGenerator<AnyKind> {
    yield* LONGEST_FIRST;
    yield* (await extraKinds) ?? [];
  }
  await pMap(kinds(), (kind) => readKind(kind), { concurrency: PARALLEL_KINDS });

  const missingPods = new Map([...evidence].filter(([, sink]) => sink.missesPods));
  if (missingPods.size > 0) await readKind('Pod', missingPods);
  if ([...evidence.values()].some(({ dependsOnVersion }) => dependsOnVersion)) {
    const minor = await cluster.minorVersion?.().catch(failAll);
    for (const sink of evidence.values()) sink.minor = minor;
  }
  return { failures, unchecked: [...skipped.values()], metricsOutage };
}

export function outageIn(error: unknown): string | undefined {
  return error instanceof ApiError && error.code !== 403 && error.code !== 404 ? error.message : undefined;
}

/** A metrics server is often down, and measures nothing that a scan could not do without before. */
export function canDoWithout(kind: ExtraKind, error: unknown): boolean {
  return error instanceof ApiError && (kind === 'PodMetrics' || error.code === 403 || error.code === 404);
}

/** A custom kind that is not served has no objects, so only missing metrics are worth a word. */
export async function servedKinds(
  cluster: Cluster,
  kinds: readonly ExtraKind[],
  skip: (unchecked: Unchecked) => void,
): Promise<readonly ExtraKind[]> {
  try {
    const served = (await cluster.served?.(kinds)) ?? kinds;
    if (!served.includes('PodMetrics')) skip(unchecked('PodMetrics', NO_METRICS));
    return served;
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    skip(unchecked('PodMetrics', messageOf(error)));
    return ['HorizontalPodAutoscaler', 'VerticalPodAutoscaler'];
  }
}

/** The extra kinds that a scan with these credentials would do without. It reads one object of each. */
export async function findUnchecked(cluster: Cluster): Promise<Unchecked[]> {
  const skipped: Unchecked[] = [];
  const tryKind = async (kind: ExtraKind): Promise<void> => {
    const pages = cluster.list(kind, { ...queryFor(kind), firstPageSize: 1 })[Symbol.asyncIterator]();
    await pages.next().catch((error: unknown) => skipped.push(unchecked(kind, messageOf(error))));
    await pages.return?.();
  };
  await pMap(await servedKinds(cluster, EXTRA_KINDS, (each) => skipped.push(each)), tryKind, {
    concurrency: PARALLEL_KINDS,
  });
  return skipped.sort((a, b) => compareText(a.kind, b.kind));
}

function queryFor(kind: Kind): Query {
  if (kind === 'PodMetrics') return { deadlineMs: METRICS_DEADLINE_MS };
  return kind === 'Event' ? { fields: { type: 'Warning' } } : {};
}

/** False when the list fails, or is so long (tenants' pods, mostly) that asking namespace by namespace is cheaper. */
async function readClusterWide(
  cluster: Cluster,
  kind: AnyKind,
  evidence: ReadonlyMap<string, Evidence>,
): Promise<boolean> {
  let budget = evidence.size * OBJECTS_PER_REQUEST;
  const sinkFor = ({ metadata }: KubeObject): Evidence | undefined => evidence.get(metadata.namespace ?? '');
  try {
    for await (const { items, remaining } of cluster.list(kind, { ...queryFor(kind), firstPageSize: budget })) {
      budget -= items.length;
      if (remaining !== 0 && (remaining ?? 0) > budget) return false;
      for (const object of items) sinkFor(object)?.add(kind, object);
    }
    return true;
  } catch {
    // Reading one by one tells which namespaces the failure touches, and reports it there.
    return false;
  }
}
