import type { KubeObject } from '../../shared/cluster/cluster.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { gapIn, gapInRehearsal } from '../../shared/core/audit/gaps.js';
import {
  type AuditInput,
  autoscalerSchema,
  nodeSchema,
  parsePodSource,
  podUsageSchema,
} from '../../shared/core/audit/index.js';
import { compareText, describeSubject } from '../../shared/core/audit/subject.js';
import { type Parsed, parseWith } from '../../shared/core/json.js';
import { WORKLOAD_KINDS } from '../../shared/core/workload.js';
import { describeFailure } from '../../shared/runtime/outcome.js';
import { rehearse } from './rehearse.js';
import type { Scene } from './snapshot.js';

/** Turns what was read into what the core decides on. */
export async function gather({ snapshot, settings, originOf, gaps: known }: Scene): Promise<AuditInput> {
  const gaps = known.toSorted((a, b) => compareText(a.kind ?? '', b.kind ?? ''));
  const parseAll = <T>(kind: Kind, parse: (object: KubeObject) => Parsed<T>): T[] =>
    snapshot.peek(kind).flatMap((object) => {
      const parsed = parse(object);
      if (parsed.ok) return [parsed.value];
      const { name = '', namespace = '' } = object.metadata;
      gaps.push(gapIn(kind, `${describeSubject({ namespace, kind, name })} cannot be understood (${parsed.problem})`));
      return [];
    });
  const inventory = {
    sources: WORKLOAD_KINDS.flatMap((kind) => parseAll(kind, (object) => parsePodSource(kind, object))),
    nodes: parseAll('Node', (object) => parseWith(nodeSchema, object)),
    usage: parseAll('PodMetrics', (object) => parseWith(podUsageSchema, object)),
    autoscalers: parseAll('VerticalPodAutoscaler', (object) => parseWith(autoscalerSchema, object)),
  };
  const { failures, ...rehearsal } = await rehearse(snapshot, settings);
  // A failed list fails the rehearsal too, in every namespace, and is told once.
  if (!gaps.some(({ kind, mayHideBlockers }) => kind !== undefined && mayHideBlockers))
    gaps.push(...failures.map((failure) => gapInRehearsal(describeFailure(failure))));
  return { settings, originOf, gaps, ...inventory, ...rehearsal };
}
