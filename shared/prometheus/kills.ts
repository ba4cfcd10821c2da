import type { ReadError } from '../core/base/errors.js';
import type { RememberedKill } from '../core/kills/cluster-index.js';
import { KILLERS } from '../core/kube/exposure.js';
import { ask, daysOf, type Period, type Question } from './reader.js';
import type { Prometheus, Sample } from './server.js';

const OWN = 'headroom_last_kill_timestamp_seconds';
const REASON = 'kube_pod_container_status_last_terminated_reason';
const ENDED = 'kube_pod_container_status_last_terminated_timestamp';
const OOM_KILLED = 'reason="OOMKilled"';
/** It sorts last, or else Prometheus 2.42 drops one of the other labels after a subquery's first step. */
const TIME_LABEL = 'zz_time';
/** A scrape without honorLabels renames a metric's namespace. */
const [OF_WORKLOAD, OF_CONTAINER] = ['workload,by', 'pod,container'].map(
  (own) => `cluster,namespace,exported_namespace,${own}`,
);

/** The kills that Headroom's metric and kube-state-metrics have recorded. */
export async function readRememberedKills(
  servers: readonly Prometheus[],
  period: Period,
  progress?: (done: number, total: number) => void,
): Promise<{ kills: RememberedKill[]; gaps: ReadError[] }> {
  const kills = new Map<string, RememberedKill>();
  const keep = (sample: Sample, seconds: number): void => {
    const kill = killIn(sample, seconds * 1000 || undefined);
    if (kill !== undefined) kills.set(JSON.stringify(kill), kill);
  };
  let isWatched = false;
  // Each gauge holds the time of the latest kill, so its distinct values are the kills.
  const distinct = (period: Period, labels: string | undefined, gauge: Question['expression']): Question => ({
    period,
    expression: (select, length) =>
      `max_over_time(count_values by (${labels}) ("${TIME_LABEL}", ${gauge(select, length)})[${length}:1m])`,
    take: (sample) => keep(sample, Number(sample.labels[TIME_LABEL])),
  });
  const questions: Question[] = [
    ...daysOf(period).flatMap((day) => [
      distinct(day, OF_WORKLOAD, (select) => `max_over_time(${select(OWN)}[5m])`),
      distinct(
        day,
        OF_CONTAINER,
        (select) => `${select(ENDED)} and on (${OF_CONTAINER}) ${select(REASON, OOM_KILLED)} == 1`,
      ),
    ]),
    {
      // An older kube-state-metrics has no times.
      period,
      expression: (select, length) =>
        `max by (${OF_CONTAINER}) (max_over_time(${select(REASON, OOM_KILLED)}[${length}])) > 0 ` +
        `unless on (${OF_CONTAINER}) max_over_time(${select(ENDED)}[${length}])`,
      take: (sample) => keep(sample, 0),
    },
    ...['headroom_namespaces', 'kube_pod_container_status_restarts_total'].map((metric): Question => ({
      period,
      expression: (select, length) => `count by (cluster) (last_over_time(${select(metric)}[${length}]))`,
      take: () => void (isWatched = true),
    })),
  ];
  const warnings = await ask(servers, questions, progress);
  const blind = { message: "the history has neither Headroom's metrics nor those of kube-state-metrics" };
  return { kills: [...kills.values()], gaps: [...warnings, ...(isWatched || kills.size > 0 ? [] : [blind])] };
}

function killIn({ labels }: Sample, time: number | undefined): RememberedKill | undefined {
  const { pod, container, workload = '' } = labels;
  const namespace = labels.exported_namespace ?? labels.namespace ?? '';
  if (pod !== undefined) return { time, namespace, by: 'kernel', pod, container: container ?? '' };
  const [by, [kind = '', name]] = [KILLERS.find((each) => each === labels.by), workload.split('/')];
  return by && name !== undefined ? { time, namespace, by, workload: { kind, name } } : undefined;
}
