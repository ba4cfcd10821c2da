// Turns traces into records, one for each kill, however many traces it left.
import { talosVersionOf } from '../kube/talos.js';
import { groupBy } from '../base/group-by.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import type { ReadError } from '../base/errors.js';
import { keyOf, type Placed, type ClusterIndex } from './cluster-index.js';
import { byTime, type LoggedKill } from './talos-log.js';
import type { EventTrace, PodTrace, Termination } from './traces.js';

interface Where {
  readonly time: number | undefined;
  readonly node: string;
  /** These two are empty where the victim has no known name. */
  readonly namespace: string;
  readonly name: string;
  /** Absent where it is gone. */
  readonly pod?: Placed | undefined;
}

export type KillRecord = Where &
  (
    | { readonly trace: 'log'; readonly cgroup: string; readonly uid: string | undefined }
    | { readonly trace: 'sigkill'; readonly termination: Termination; readonly hasProbe: boolean }
    | { readonly trace: 'oom-killed'; readonly termination: Termination; readonly nodeRanOut: boolean }
    | { readonly trace: 'system-oom'; readonly message: string }
    | { readonly trace: 'eviction'; readonly message: string }
  );

const SECOND = 1000;
/** How far apart two witnesses may put one kill, on a node that is short of memory. */
const SLACK = 30 * SECOND;
/** The containers of a killed cgroup end within this time of each other. */
const AT_ONCE = 5 * SECOND;

/** An unknown time may be any. */
const isNear = (a: number | undefined, b: number | undefined, slack: number): boolean =>
  a === undefined || b === undefined || Math.abs(a - b) <= slack;

/** A pod whose status has a trace. */
interface Traced {
  readonly trace: PodTrace;
  readonly where: Omit<Where, 'time'> & { readonly pod: Placed };
}

export function findKillRecords(cluster: ClusterIndex): { records: KillRecord[]; gaps: ReadError[] } {
  const events = groupBy(cluster.input.eventTraces, ({ meaning }) => meaning);
  const traced = cluster.input.podTraces.flatMap((trace) => {
    const pod = cluster.pod(trace.namespace, trace.name);
    return pod ? { trace, where: { namespace: pod.namespace, name: pod.name, node: pod.node ?? '', pod } } : [];
  });
  const logged = fromLogs(cluster);
  const likely = likelyByTalos(cluster, traced, events.get('restart') ?? [], logged);
  const isOnTalos = ({ node }: Where): boolean => talosVersionOf(cluster.node(node)?.osImage) !== undefined;
  const unjudged = groupBy(
    likely.filter((each) => !isOnTalos(each)),
    ({ node }) => node,
  );
  return {
    records: [
      ...logged,
      ...likely.filter(isOnTalos),
      ...byKernel(traced, events.get('system-oom') ?? []),
      ...evictions(cluster, traced, events.get('eviction') ?? []),
    ].sort(byTime),
    gaps: [...unjudged].map(([node, [{ namespace, name }]]) => ({
      message: `pod ${namespace}/${name} died of a SIGKILL, but the Node ${node} was not seen to run Talos; add the Node, or pass --talos-log`,
    })),
  };
}

/** The SIGKILLs of pods that the handler could have chosen, unless a log already tells of them. */
function likelyByTalos(
  cluster: ClusterIndex,
  traced: readonly Traced[],
  restarts: readonly EventTrace[],
  logged: readonly KillRecord[],
): KillRecord[] {
  const loggedFor = groupBy(logged, ({ pod }) => pod);
  const restartsOf = groupBy(restarts, ({ namespace, pod }) => keyOf(namespace, pod));
  return traced.flatMap(({ trace, where }) => {
    const { namespace, name, node, pod } = where;
    const { isAbsent, killsZeroScore } = cluster.handlerOn(node);
    if (isAbsent || (hasMemoryMax(cluster.specOf(pod)) && (!killsZeroScore || cluster.hasOtherVictim(node, pod))))
      return [];
    return unexplainedIn(trace, pod, restartsOf.get(keyOf(namespace, name)) ?? [])
      .filter(({ time }) => !loggedFor.get(pod)?.some((each) => isNear(each.time, time, SLACK)))
      .map((termination) => ({
        ...where,
        time: termination.time,
        trace: 'sigkill',
        termination,
        hasProbe: trace.hasProbe,
      }));
  });
}

/** A SystemOOM Event names only a process, so it is a kill of its own only where no container died then. */
function byKernel(traced: readonly Traced[], systemOoms: readonly EventTrace[]): KillRecord[] {
  const onNode = groupBy(systemOoms, ({ node }) => node);
  const witnesses = (node: string, time: number | undefined): EventTrace[] =>
    time === undefined ? [] : (onNode.get(node) ?? []).filter(({ last }) => isNear(last, time, SLACK));
  const containers = traced.flatMap(({ trace, where }) =>
    trace.terminations
      .filter(({ isOomKilled }) => isOomKilled)
      .map((termination): KillRecord => {
        const { time } = termination;
        return { ...where, time, trace: 'oom-killed', termination, nodeRanOut: witnesses(where.node, time).length > 0 };
      }),
  );
  const placed = new Set(containers.flatMap(({ node, time }) => witnesses(node, time)));
  const processes = systemOoms
    .filter((each) => !placed.has(each))
    .map(({ last: time, node, message }): KillRecord => ({
      trace: 'system-oom',
      time,
      node,
      namespace: '',
      name: '',
      message,
    }));
  return [...containers, ...processes];
}

/** An evicted pod's status and its Event tell of one kill, and the Event has the better time. */
function evictions(
  cluster: ClusterIndex,
  traced: readonly Traced[],
  events: readonly EventTrace[],
): Iterable<KillRecord> {
  const byPod = new Map<Placed | string, KillRecord>();
  for (const { trace, where } of traced)
    if (trace.eviction) byPod.set(where.pod, { ...where, ...trace.eviction, trace: 'eviction' });
  for (const { namespace, pod: name, uid, node, first: time, message } of events) {
    const namesake = cluster.pod(namespace, name);
    const pod = namesake && isSamePod(namesake, uid) ? namesake : undefined;
    const where = { time, node: node || (pod?.node ?? ''), namespace, name, pod };
    byPod.set(pod ?? (uid || keyOf(namespace, name)), { ...where, trace: 'eviction', message });
  }
  return byPod.values();
}

function isSamePod(pod: Placed, uid: string): boolean {
  // The kubelet reports on a static pod under a UID that is not its mirror's.
  return uid === '' || pod.uid === undefined || pod.uid === uid || pod.isMirror === true;
}

function fromLogs(cluster: ClusterIndex): KillRecord[] {
  const { logs = [], eventTraces } = cluster.input;
  const named = new Map(eventTraces.map((event) => [event.uid, event]));
  const latest = new Map<string, number | undefined>();
  const place = ({ node: prefix, time, cgroup }: LoggedKill): KillRecord => {
    const uid = /\/kubepods\/(?:\w+\/)?pod([\w-]+)$/.exec(cgroup)?.[1];
    const pod = uid === undefined ? undefined : cluster.podWith(uid);
    const event = uid === undefined ? undefined : named.get(uid);
    const node = pod?.node || event?.node || (cluster.node(prefix)?.name ?? prefix);
    const [namespace, name] = pod ? [pod.namespace, pod.name] : [event?.namespace ?? '', event?.pod ?? ''];
    return { trace: 'log', time, node, namespace, name, pod, cgroup, uid };
  };
  return logs
    .flatMap(({ kills }) => kills)
    .sort(byTime)
    .filter(({ node, time, cgroup }) => {
      // Two logs of one node tell each kill twice, and no pod is back within a second.
      const key = cgroup.includes('/kubepods/') ? cgroup : `${cluster.node(node)?.name ?? node} ${cgroup}`;
      if (time !== undefined && time - (latest.get(key) ?? -Infinity) < SECOND) return false;
      latest.set(key, time);
      return true;
    })
    .map(place);
}

/** The SIGKILLs that took the whole pod, and for which the kubelet gave no reason of its own. */
function unexplainedIn(trace: PodTrace, pod: Placed, restarts: readonly EventTrace[]): Termination[] {
  const isExplained = ({ container, time, startedAt = -Infinity }: Termination): boolean =>
    restarts.some(({ first, last, uid, ...event }) => {
      if (!isSamePod(pod, uid) || (event.container ?? container) !== container) return false;
      if (time === undefined || first === undefined || last === undefined) return true;
      // The SIGKILL follows the last failure by the grace period.
      return first <= time && last >= Math.max(startedAt, time - trace.graceSeconds * SECOND - SLACK);
    });
  const hasSurvivor = ({ time = -Infinity }: Termination): boolean =>
    trace.runningSince.some((since) => since < time - AT_ONCE);
  return trace.terminations
    .filter((each) => !each.isOomKilled && !isExplained(each) && !hasSurvivor(each))
    .filter((each, index, all) =>
      all
        .slice(0, index)
        .every(({ container, time }) => container === each.container || !isNear(time, each.time, AT_ONCE)),
    );
}
