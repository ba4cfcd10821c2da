import { indexUsage } from '../analysis/usage.js';
import { explain } from './explain.js';
import type { Kill, KillsReport, Suspect } from './kill.js';
import { type KillsInput, ClusterIndex } from './cluster-index.js';
import { findKillRecords, type KillRecord } from './records.js';
import { suspectsOn } from './suspects.js';
import { formatTime } from '../base/text.js';

const MAX_SUSPECTS = 3;

/** What was killed for memory, by whom, and what would have prevented it. */
export function findKills(input: KillsInput): KillsReport {
  const { since, logs = [] } = input;
  const cluster = new ClusterIndex(input);
  const { records, gaps } = findKillRecords(cluster);
  const recent = records.filter(({ time }) => time === undefined || time >= (since ?? 0));
  const measure = indexUsage(input.usage);
  const nodes = new Set(recent.map(({ node }) => node));
  const suspects = new Map(
    [...nodes].map((node) => [node, suspectsOn(node, cluster, measure).slice(0, MAX_SUSPECTS + 1)]),
  );
  return {
    since: since === undefined ? undefined : formatTime(since),
    kills: recent.map((record) => toKill(record, cluster, suspects.get(record.node) ?? [])),
    earlier: records.length - recent.length,
    triggersWithoutVictim: logs.reduce((sum, log) => sum + log.triggersWithoutVictim, 0),
    gaps: [...logs.flatMap((log) => log.gaps), ...gaps],
  };
}

function toKill(record: KillRecord, cluster: ClusterIndex, suspects: readonly Suspect[]): Kill {
  const { time, node, namespace, name } = record;
  const { isOwnDoing, ...explanation } = explain(record, cluster);
  const others = suspects.filter((each) => each.namespace !== namespace || each.pod !== name);
  return {
    time: time === undefined ? '' : formatTime(time),
    node,
    namespace,
    pod: name,
    workload: workloadOf(record, cluster),
    ...explanation,
    suspects: isOwnDoing ? [] : others.slice(0, MAX_SUSPECTS),
  };
}

function workloadOf(record: KillRecord, cluster: ClusterIndex): Kill['workload'] {
  if (record.trace === 'system-oom')
    return { kind: 'Process', name: /victim process: (.*), pid/.exec(record.message)?.[1] ?? '' };
  if (record.trace !== 'log' || record.name !== '') return cluster.ownersOf(record.namespace, record.name).workload;
  const { uid, cgroup } = record;
  return uid === undefined
    ? { kind: 'Cgroup', name: cgroup.replace('/sys/fs/cgroup/', '') }
    : { kind: 'Pod', name: uid };
}
