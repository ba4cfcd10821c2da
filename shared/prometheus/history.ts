import type { ReadError } from '../core/base/errors.js';
import { count } from '../core/base/text.js';
import type { ContainerHistory, History } from '../core/size/history.js';
import { oneOf } from './promql.js';
import { ask, daysOf, type Period, type Question } from './reader.js';
import type { Prometheus, Sample } from './server.js';

const WORKING_SET = 'container_memory_working_set_bytes';
/** These keep a query short enough for a URL. */
const NAMESPACES_A_QUERY = 50;
const OWNED = [
  { kind: 'Pod', metric: 'kube_pod_owner', label: 'pod' },
  { kind: 'ReplicaSet', metric: 'kube_replicaset_owner', label: 'replicaset' },
  { kind: 'Job', metric: 'kube_job_owner', label: 'job_name' },
];

type Growing = Omit<ContainerHistory, 'peakBytes' | 'days' | 'wasOomKilled'> & {
  peakBytes: number;
  readonly days: number[];
  wasOomKilled?: boolean;
};

/** Each container's peak in these namespaces, over all the servers. Throws where any query fails. */
export async function readHistory(
  servers: readonly Prometheus[],
  namespaces: readonly string[],
  period: Period,
  progress?: (done: number, total: number) => void,
): Promise<History> {
  const containers = new Map<string, Growing>();
  const owners: History['owners'][number][] = [];
  const containerOf = ({ labels: { namespace = '', pod = '', container = '' } }: Sample): Growing => {
    const key = `${namespace}/${pod}/${container}`;
    const found = containers.get(key) ?? { namespace, pod, container, peakBytes: 0, days: [] };
    containers.set(key, found);
    return found;
  };
  const days = daysOf(period);
  const seen = new Set<number>();

  const questionsAbout = (within: string): Question[] => [
    ...OWNED.map(({ kind, metric, label }): Question => ({
      period,
      expression: (select, length) =>
        `max by (cluster,namespace,${label},owner_kind,owner_name) (max_over_time(${select(metric, within, 'owner_is_controller!="false"', 'owner_kind=~"[A-Z].*"')}[${length}]))`,
      take: ({ labels: { namespace = '', owner_kind = '', owner_name = '', [label]: name = '' } }) =>
        void owners.push({ namespace, kind, name, owner: { kind: owner_kind, name: owner_name } }),
    })),
    {
      period,
      expression: (select, length) =>
        `max by (cluster,namespace,pod,container) (max_over_time(${select('kube_pod_container_status_last_terminated_reason', within, 'reason="OOMKilled"')}[${length}])) > 0`,
      take: (sample) => void (containerOf(sample).wasOomKilled = true),
    },
    // A step or a subquery would only sample, and a sum would count each scrape job and each restart again.
    ...days.map((day, index): Question => ({
      period: day,
      expression: (select, length) =>
        `max by (cluster,namespace,pod,container) (max_over_time(${select(WORKING_SET, within, 'container!=""', 'container!="POD"')}[${length}]))`,
      take(sample) {
        const own = containerOf(sample);
        own.peakBytes = Math.max(own.peakBytes, Math.ceil(sample.value));
        own.days.push(index);
        seen.add(index);
      },
    })),
  ];
  const batches = Array.from({ length: Math.ceil(namespaces.length / NAMESPACES_A_QUERY) }, (_, index) =>
    oneOf('namespace', namespaces.slice(index * NAMESPACES_A_QUERY, (index + 1) * NAMESPACES_A_QUERY)),
  );
  const warnings = await ask(servers, batches.flatMap(questionsAbout), progress);
  return {
    since: period.since,
    containers: [...containers.values()],
    owners,
    gaps: [...warnings, ...shortfall(seen.size, days.length)],
  };
}

function shortfall(found: number, wanted: number): ReadError[] {
  if (found === wanted) return [];
  const message =
    found === 0
      ? `the history has no ${WORKING_SET} for these namespaces; check that cAdvisor is scraped, and any selector`
      : `the history has samples on only ${found} of ${count(wanted, 'day')}; a shorter --since asks for less`;
  return [{ message }];
}
