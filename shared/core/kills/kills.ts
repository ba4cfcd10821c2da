import { indexUsage } from '../analysis/usage.js';
import { explain } from './explain.js';
import type { Kill, KillsReport, Suspect } from './kill.js';
import { type KillsInput, ClusterIndex } from './cluster-index.js';
import { findSightings, type Sighting } from './sightings.js';
import { suspectsOn } from './suspects.js';

const MAX_SUSPECTS = 3;

/** What was killed for memory, by whom, and what would have prevented it. */
export function findKills(input: KillsInput): KillsReport {
  const { since, logs = [] } = input;
  const cluster = new ClusterIndex(input);
  const { sightings, gaps } = findSightings(cluster);
  const recent = sightings.filter(({ time }) => time === undefined || time >= (since ?? 0));
  const measure = indexUsage(input.usage);
  const nodes = new Set(recent.map(({ node }) => node));
  const suspects = new Map(
    [...nodes].map((node) => [node, suspectsOn(node, cluster, measure).slice(0, MAX_SUSPECTS + 1)]),
  );
  return {
    since: since === undefined ? undefined : formatTime(since),
    kills: recent.map((sighting) => toKill(sighting, cluster, suspects.get(sighting.node) ?? [])),
    earlier: sightings.length - recent.length,
    triggersWithoutVictim: logs.reduce((sum, log) => sum + log.triggersWithoutVictim, 0),
    gaps: [...logs.flatMap((log) => log.gaps), ...gaps],
  };
}

function toKill(sighting: Sighting, cluster: ClusterIndex, suspects: readonly Suspect[]): Kill {
  const { time, node, namespace, name } = sighting;
  const { isOwnDoing, ...explanation } = explain(sighting, cluster);
  const others = suspects.filter((each) => each.namespace !== namespace || each.pod !== name);
  return {
    time: time === undefined ? '' : formatTime(time),
    node,
    namespace,
    pod: name,
    workload: workloadOf(sighting, cluster),
    ...explanation,
    suspects: isOwnDoing ? [] : others.slice(0, MAX_SUSPECTS),
  };
}

function workloadOf(sighting: Sighting, cluster: ClusterIndex): Kill['workload'] {
  if (sighting.trace === 'system-oom')
    return { kind: 'Process', name: /victim process: (.*), pid/.exec(sighting.message)?.[1] ?? '' };
  if (sighting.trace !== 'log' || sighting.name !== '')
    return cluster.ownersOf(sighting.namespace, sighting.name).workload;
  const { uid, cgroup } = sighting;
  return uid === undefined
    ? { kind: 'Cgroup', name: cgroup.replace('/sys/fs/cgroup/', '') }
    : { kind: 'Pod', name: uid };
}

/** In whole seconds, as Kubernetes writes it. */
function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}
