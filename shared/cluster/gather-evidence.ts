import pMap from 'p-map';
import { messageOf } from '../core/errors.js';
import { Evidence, EVIDENCE_KINDS, type EvidenceKind } from '../core/evidence.js';
import type { Defaults } from '../core/settings.js';
import type { Cluster, KubeObject, Query } from './cluster.js';

/** Up to this many namespaces are always read one by one. */
const FEW_NAMESPACES = 4;
/** One more request costs about as much as reading this many more objects. */
const OBJECTS_PER_REQUEST = 40;
const PARALLEL_NAMESPACES = 8;
/** In a sweep each list holds a page in memory. */
const PARALLEL_SWEEP_KINDS = 3;
const LONGEST_FIRST = EVIDENCE_KINDS.toSorted((a, b) => Number(b === 'Pod') - Number(a === 'Pod'));

/** Reads the workloads, pods and Warning Events of each namespace, to be judged against its defaults. */
export async function gatherEvidence(
  cluster: Cluster,
  defaultsByNamespace: ReadonlyMap<string, readonly Defaults[]>,
): Promise<{ of(namespace: string): Evidence }> {
  const evidence = new Map([...defaultsByNamespace].map(([name, defaults]) => [name, new Evidence(defaults)]));
  const isSweep = evidence.size > FEW_NAMESPACES;
  await pMap(
    LONGEST_FIRST,
    async (kind) => {
      if (isSweep && (await readClusterWide(cluster, kind, evidence))) return;
      await pMap(evidence, ([name, sink]) => readOneNamespace(cluster, kind, name, sink), {
        concurrency: PARALLEL_NAMESPACES,
      });
    },
    { concurrency: isSweep ? PARALLEL_SWEEP_KINDS : Infinity },
  );
  return {
    of(namespace) {
      const gathered = evidence.get(namespace);
      if (gathered === undefined) throw new Error(`no evidence was gathered in ${namespace}`);
      return gathered;
    },
  };
}

function queryFor(kind: EvidenceKind): Query {
  return kind === 'Event' ? { fields: { type: 'Warning' } } : {};
}

/** False when the list fails, or is so long (tenants' pods, mostly) that asking namespace by namespace is cheaper. */
async function readClusterWide(
  cluster: Cluster,
  kind: EvidenceKind,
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

async function readOneNamespace(
  cluster: Cluster,
  kind: EvidenceKind,
  namespace: string,
  sink: Evidence,
): Promise<void> {
  try {
    for await (const { items } of cluster.list(kind, { ...queryFor(kind), namespace })) {
      for (const object of items) sink.add(kind, object);
    }
  } catch (error) {
    sink.addGap(messageOf(error));
  }
}
