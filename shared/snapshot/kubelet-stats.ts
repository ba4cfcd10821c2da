import pMap from 'p-map';
import { type ApiCluster, parseAnswer, pathOf } from '../cluster/api-cluster.js';
import { ApiError, type Call } from '../cluster/api-error.js';
import { gapIn } from '../core/audit/gaps.js';
import { kubeletStatsSchema } from '../core/kube/kubelet-stats.js';
import { count } from '../core/base/text.js';
import type { AuditSource } from './snapshot.js';

const PARALLEL_NODES = 16;
/** A node that is down must not hold up the report for long. */
const DEADLINE_MS = 15_000;

/** Asks the kubelet of each node that was read. Those that fail make one gap. */
export async function withKubeletStats(source: AuditSource, { transport }: ApiCluster): Promise<AuditSource> {
  const failures: ApiError[] = [];
  const read = async ({ name }: { name: string }): Promise<AuditSource['stats']> => {
    const call: Call = { verb: 'get', kind: 'Node', name, subresource: 'proxy' };
    const path = `${pathOf(call)}/proxy/stats/summary?only_cpu_and_memory=true`;
    try {
      return parseAnswer(call, kubeletStatsSchema, await transport.text({ call, path, deadlineMs: DEADLINE_MS }));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      failures.push(error);
      return [];
    }
  };
  const stats = (await pMap(source.snapshot.inventory.nodes.all(), read, { concurrency: PARALLEL_NODES })).flat();
  const others = failures.length > 1 ? ` (and ${count(failures.length - 1, 'more node')})` : '';
  const gaps = failures.slice(0, 1).map(({ message }) => gapIn('KubeletStats', message + others));
  return { ...source, stats, gaps: [...source.gaps, ...gaps] };
}
