import { indexUsage } from '../analysis/usage.js';
import { explain } from './explain.js';
import type { Kill, KillsReport, Suspect } from './kill.js';
import { type KillsInput, ClusterIndex } from './cluster-index.js';
import { findKillRecords } from './records.js';
import type { KillRecord } from './record.js';
import { suspectsOn } from './suspects.js';
import { formatTime } from '../base/text.js';
import { groupBy } from '../base/group-by.js';
import type { Scene } from './cause.js';

const MAX_SUSPECTS = 3;

/** What was killed for memory, by whom, and what would have prevented it. */
export function findKills(input: KillsInput): KillsReport {
  const { since, logs = [] } = input;
  const cluster = new ClusterIndex(input);
  const { records, gaps } = findKillRecords(cluster);
  const recent = records.filter((record) => (latestTimeOf(record) ?? Infinity) >= (since ?? 0));
  const measure = indexUsage(input.usage);
  const onNode = groupBy(records, ({ node }) => node);
  const scene = { cluster, measure, killsOn: (node: string) => onNode.get(node) ?? [] };
  const nodes = new Set(recent.map(({ node }) => node));
  const suspects = new Map(
    [...nodes].map((node) => [node, suspectsOn(node, cluster, measure).slice(0, MAX_SUSPECTS + 1)]),
  );
  return {
    since: since === undefined ? undefined : formatTime(since),
    kills: recent.map((record) => toKill(record, scene, suspects.get(record.node) ?? [])),
    earlier: records.length - recent.length,
    triggersWithoutVictim: logs.reduce((sum, log) => sum + log.triggersWithoutVictim, 0),
    gaps: [...logs.flatMap((log) => log.gaps), ...gaps],
  };
}

function latestTimeOf(record: KillRecord): number | undefined {
  return record.time ?? (record.trace === 'oom-killed' ? record.termination.time : undefined);
}

function toKill(record: KillRecord, scene: Scene, suspects: readonly Suspect[]): Kill {
  const { time, node, namespace, name } = record;
  const explanation = explain(record, scene);
  const others = suspects.filter((each) => each.namespace !== namespace || each.pod !== name);
  return {
    time: time === undefined ? '' : formatTime(time),
    node,
    namespace,
    pod: name,
    workload: workloadOf(record, scene.cluster),
    ...explanation,
    suspects: explanation.cause === 'limit' ? [] : others.slice(0, MAX_SUSPECTS),
  };
}

function workloadOf(record: KillRecord, cluster: ClusterIndex): Kill['workload'] {
  if (record.trace === 'remembered' && record.kill.workload) return record.kill.workload;
  if (record.name !== '' || (record.trace !== 'log' && record.trace !== 'kernel'))
    return cluster.ownersOf(record.namespace, record.name).workload;
  if (record.uid !== undefined) return { kind: 'Pod', name: record.uid };
  const cgroup = record.trace === 'log' ? record.cgroup : record.kill.cgroup;
  return cgroup === '' && record.trace === 'kernel'
    ? { kind: 'Process', name: record.kill.process }
    : { kind: 'Cgroup', name: cgroup.replace(/^(\/sys\/fs\/cgroup)?\//, '') };
}
