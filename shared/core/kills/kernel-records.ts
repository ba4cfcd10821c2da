// The kernel's kills show in its log, in a container's status and in two kinds of Event. Each is listed once.
import { groupBy } from '../base/group-by.js';
import { killIn } from './kernel-log.js';
import { isNear, type KillRecord, type RecordOf, SECOND, SLACK, type Traced } from './record.js';
import type { EventTrace, Termination } from './traces.js';

type Logged = RecordOf<'kernel'>;

/** `isLikely` picks the SIGKILLs that count although the runtime did not call them OOMKilled. */
export function byKernel(
  traced: readonly Traced[],
  events: readonly EventTrace[],
  logged: readonly Logged[],
  isLikely: (termination: Termination, pod: Traced) => boolean,
): KillRecord[] {
  const onNode = groupBy(events, ({ node }) => node);
  // One kill accounts for the nearest Event, and for those about the rest of its container.
  const witnesses = (node: string, time: number | undefined): EventTrace[] => {
    if (time === undefined) return [];
    const away = ({ last = time }: EventTrace): number => Math.abs(last - time);
    const near = (onNode.get(node) ?? []).filter((each) => away(each) <= SLACK).sort((a, b) => away(a) - away(b));
    return near.filter(({ last }) => isNear(last, near[0]?.last, 2 * SECOND));
  };
  const loggedFor = groupBy(logged, ({ pod }) => pod);
  const joined = new Map<Logged, Termination>();

  const containers = traced.flatMap((each) =>
    each.trace.terminations.toReversed().flatMap((termination): KillRecord[] => {
      const own = loggedFor.get(each.where.pod)?.findLast((line) => !joined.has(line) && endedBy(termination, line));
      if (own !== undefined) joined.set(own, termination);
      if (own !== undefined || !(termination.isOomKilled || isLikely(termination, each))) return [];
      const time = termination.livedOn ? undefined : termination.time;
      const seen = witnesses(each.where.node, time);
      const nodeRanOut = seen.some(({ meaning }) => meaning === 'system-oom');
      const processes = [...new Set(seen.flatMap(({ message }) => killIn(message)?.process ?? []))];
      return [{ ...each.where, time, trace: 'oom-killed', termination, nodeRanOut, processes }];
    }),
  );
  // A line without a cgroup can be told only by its time.
  const isAmongContainers = ({ kill, node, time }: Logged): boolean =>
    kill.cgroup === '' &&
    time !== undefined &&
    containers.some((each) => [each.node, ''].includes(node) && isNear(each.time ?? NaN, time, 2 * SECOND));
  const lines = logged
    .filter((line) => !isAmongContainers(line))
    .map((line): KillRecord => {
      const termination = joined.get(line);
      return { ...line, termination, time: line.time ?? (termination?.livedOn ? undefined : termination?.time) };
    });
  const placed = new Set([...containers, ...lines].flatMap(({ node, time }) => witnesses(node, time)));
  const known = new Set(logged.map(({ kill }) => `${kill.pid} ${kill.process}`));
  const processes = events.filter((each) => !placed.has(each)).map(asProcess);
  const distinct = new Map(processes.map((each) => [`${each.node} ${each.kill.pid || each.time}`, each]));
  return [
    ...containers,
    ...lines,
    ...[...distinct.values()].filter(({ kill }) => !known.has(`${kill.pid} ${kill.process}`)),
  ];
}

function endedBy({ id, isOomKilled, livedOn, startedAt = -Infinity, time }: Termination, line: Logged): boolean {
  const logged = /[0-9a-f]{64}/.exec(line.kill.cgroup)?.[0];
  if (id !== undefined && logged !== undefined && id !== logged) return false;
  if (line.time === undefined) return isOomKilled || (id !== undefined && id === logged);
  return livedOn ? startedAt <= line.time && line.time <= (time ?? Infinity) : isNear(time, line.time, SLACK);
}

/** An Event names only a process, so it is a kill of its own only where nothing else tells of one then. */
function asProcess({ meaning, last: time, node, message }: EventTrace): Logged {
  const kill = killIn(message) ?? { process: '', pid: '', cgroup: '', exhausted: meaning === 'system-oom' ? '/' : '' };
  return { trace: 'kernel', time, node, namespace: '', name: '', uid: undefined, kill };
}
