// What the formats of kills and of the audit share. It holds outside text as it came: each format escapes for itself.
import { describeObject } from '../../shared/core/kube/object-ref.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import type { Kill, KillsReport } from '../../shared/core/kills/kill.js';
import type { ReadError } from '../../shared/core/base/errors.js';
import { count } from '../../shared/core/base/text.js';

const NAMED = 3;

/** The kills of one workload on one node by one killer. */
export interface Repeat {
  readonly times: number;
  /** One time, or the first and the last. */
  readonly when: string;
  readonly latest: Kill;
}

export function repeatsOf(kills: readonly Kill[]): Repeat[] {
  const groups = groupBy(kills, (kill) => JSON.stringify([victimOf(kill), kill.node, killerOf(kill), kill.mend]));
  return [...groups.values()].map((group) => {
    const times = [...new Set(group.map(({ time }) => time).filter(Boolean))];
    const when = [...new Set([times[0], times.at(-1)])].join(' to ') || 'At an unknown time';
    return { times: group.length, when, latest: group.at(-1) ?? group[0] };
  });
}

export function victimOf({ namespace, workload }: Kill): string {
  return describeObject({ namespace, ...workload });
}

export function killerOf({ by, certain }: Kill): string {
  return {
    talos: certain ? 'Talos' : 'Talos (likely)',
    kernel: certain ? 'the kernel' : 'the kernel (likely)',
    eviction: 'eviction',
  }[by];
}

export function killsHeadline(kills: readonly Kill[]): string {
  const killers = [...groupBy(kills, killerOf)].map(([killer, { length }]) => `${length} by ${killer}`);
  return `${count(kills.length, 'kill')} for memory: ${killers.join(', ')}.`;
}

export const KILL_COLUMNS = ['When', 'Kills', 'By', 'Node', 'Victim', 'What to do'];

export function killRows(kills: readonly Kill[]): string[][] {
  return repeatsOf(kills).map(({ when, times, latest }) => [
    when,
    String(times),
    killerOf(latest),
    latest.node,
    victimOf(latest),
    latest.mend,
  ]);
}

/** Each node's suspects once: node, pod, why. A pod that was killed there is among them only for another's kill. */
export function suspectRows(kills: readonly Kill[]): string[][] {
  return [...groupBy(kills, ({ node }) => node)].flatMap(([node, here]) => [
    ...new Map(
      here
        .flatMap(({ suspects }) => suspects)
        .map(({ namespace, pod, why }) => [`${namespace}/${pod}`, [node, `${namespace}/${pod}`, why]]),
    ).values(),
  ]);
}

/** Each fix once, with the victims that it is for. */
export function fixesOf(kills: readonly Kill[]): (Pick<Kill, 'mend' | 'command'> & { readonly victims: string })[] {
  return [...groupBy(kills, ({ mend, command }) => JSON.stringify([mend, command])).values()].map((group) => {
    const all = [...new Set(group.map(victimOf))];
    const victims = all.slice(0, NAMED).join(', ') + (all.length > NAMED ? ` and ${all.length - NAMED} more` : '');
    return { victims, mend: group[0].mend, command: group[0].command };
  });
}

export function describeReadError({ file, message }: ReadError): string {
  return `${file === undefined ? '' : `${file}: `}${message}.`;
}

export function summaryOf({ kills, since, earlier, triggersWithoutVictim: idle, gaps }: KillsReport): string[] {
  const lines = [
    kills.length > 0
      ? killsHeadline(kills)
      : `No kill for memory was found${gaps.length > 0 ? ' in what could be read' : ''}.`,
    since !== undefined && `That is since ${since}${earlier > 0 ? `; a longer --since shows ${earlier} more` : ''}.`,
    idle > 0 && `Talos's handler fired ${count(idle, 'time')} with no victim, so the pressure went unrelieved.`,
    kills.length === 0 &&
      "Kubernetes soon forgets: a pod's status keeps its last restart, and Events last an hour. Older kills show in --talos-log and --prometheus.",
  ];
  return lines.filter((line) => line !== false);
}
