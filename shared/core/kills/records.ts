// Turns traces into records, one for each kill, however many traces it left.
import { talosVersionOf } from '../kube/talos.js';
import { groupBy } from '../base/group-by.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import type { ReadError } from '../base/errors.js';
import { keyOf, type Placed, type ClusterIndex } from './cluster-index.js';
import { byTime, type LoggedKill } from './talos-log.js';
import type { EventTrace, PodTrace, Termination } from './traces.js';
import { isNear, type KillRecord, type RecordOf, SECOND, SLACK, type Traced, type Where } from './record.js';
import { byKernel } from './kernel-records.js';
import { podUidIn } from './kernel-log.js';
import { isSame } from '../kube/owners.js';

/** The containers of a killed cgroup end within this time of each other. */
const AT_ONCE = 5 * SECOND;
/** containerd can miss the OOM event of a container that dies this soon after its start, and then reports an Error. */
const AT_START = 5 * SECOND;

export function findKillRecords(cluster: ClusterIndex): { records: KillRecord[]; gaps: ReadError[] } {
  const events = groupBy(cluster.input.eventTraces, ({ meaning }) => meaning);
  const traced = cluster.input.podTraces.flatMap((trace) => {
    const pod = cluster.pod(trace.namespace, trace.name);
    return pod ? { trace, where: { namespace: pod.namespace, name: pod.name, node: pod.node ?? '', pod } } : [];
  });
  const logged = fromLogs(cluster);
  const restartsOf = groupBy(events.get('restart') ?? [], ({ namespace, pod }) => keyOf(namespace, pod));
  const unexplained = ({ trace, where }: Traced): Termination[] =>
    unexplainedIn(trace, where.pod, restartsOf.get(keyOf(where.namespace, where.name)) ?? []);
  const likely = likelyByTalos(cluster, traced, unexplained, logged);
  const isOnTalos = ({ node }: Where): boolean => talosVersionOf(cluster.node(node)?.osImage) !== undefined;
  const isKilledAtStart = (termination: Termination, pod: Traced): boolean => {
    const { container, time = NaN, startedAt = NaN } = termination;
    const { containers, resources } = cluster.specOf(pod.where.pod);
    const hasLimit = containers.find(({ name }) => name === container)?.limits.memory || resources.limits.memory;
    const isTaken = likely.some((each) => each.termination === termination && isOnTalos(each));
    return Boolean(hasLimit) && time - startedAt <= AT_START && !isTaken && unexplained(pod).includes(termination);
  };
  const oomEvents = [...(events.get('system-oom') ?? []), ...(events.get('cgroup-oom') ?? [])];
  const found = [
    ...logged.filter(({ trace }) => trace === 'log'),
    ...likely.filter(isOnTalos),
    ...byKernel(
      traced,
      oomEvents,
      logged.filter((each) => each.trace === 'kernel'),
      isKilledAtStart,
    ),
    ...evictions(cluster, traced, events.get('eviction') ?? []),
  ];
  const unjudged = groupBy(
    likely.filter((each) => !isOnTalos(each)),
    ({ node }) => node,
  );
  return {
    records: [...found, ...remembered(cluster, found)].sort(byTime),
    gaps: [...unjudged].map(([node, [{ namespace, name }]]) => ({
      message: `pod ${namespace}/${name} died of a SIGKILL, but the Node ${node} was not seen to run Talos; add the Node, or pass --talos-log`,
    })),
  };
}

/** The SIGKILLs of pods that the handler could have chosen, unless a log already tells of them. */
function likelyByTalos(
  cluster: ClusterIndex,
  traced: readonly Traced[],
  unexplained: (pod: Traced) => Termination[],
  logged: readonly KillRecord[],
): RecordOf<'sigkill'>[] {
  const loggedFor = groupBy(
    logged.filter(({ trace, time }) => trace === 'log' || time !== undefined),
    ({ pod }) => pod,
  );
  return traced.flatMap(({ trace, where }) => {
    const { node, pod } = where;
    const { isAbsent, killsZeroScore } = cluster.handlerOn(node);
    if (isAbsent || (hasMemoryMax(cluster.specOf(pod)) && (!killsZeroScore || cluster.hasOtherVictim(node, pod))))
      return [];
    return unexplained({ trace, where })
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

/** What a store remembers, and nothing else tells of. The kills that name a pod are preferred. */
function remembered(cluster: ClusterIndex, found: readonly KillRecord[]): KillRecord[] {
  const known = groupBy(found, ({ namespace }) => namespace);
  const all = (cluster.input.remembered ?? []).toSorted(
    (a, b) => Number(b.pod !== undefined) - Number(a.pod !== undefined),
  );
  return all.flatMap((kill): KillRecord[] => {
    const { namespace, pod: name = '', time } = kill;
    const others = known.get(namespace) ?? [];
    const tellsOfIt = (other: KillRecord): boolean => {
      const end = other.time ?? ('termination' in other ? other.termination?.time : undefined);
      if (name !== '') return other.name === name && isNear(end, time, SLACK);
      const workload = other.name === '' ? undefined : cluster.ownersOf(namespace, other.name).workload;
      // A pod that is gone may no longer show its workload, but it has the same time to the second.
      const isItsOwn = workload !== undefined && kill.workload !== undefined && isSame(workload, kill.workload);
      return workload !== undefined && end !== undefined && isNear(end, time, isItsOwn ? SLACK : other.pod ? -1 : 0);
    };
    if (others.some(tellsOfIt)) return [];
    const record = { trace: 'remembered', time, node: '', namespace, name, kill } as const;
    known.set(namespace, [record, ...others]);
    return [record];
  });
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
  // The scheduler's Events name no node, so the others come later and win.
  const named = new Map(
    eventTraces.toSorted((a, b) => Number(a.node !== '') - Number(b.node !== '')).map((event) => [event.uid, event]),
  );
  const latest = new Map<string, number | undefined>();
  const place = ({ node: prefix, time, cgroup, byKernel }: LoggedKill): KillRecord => {
    const uid = podUidIn(cgroup);
    const pod = uid === undefined ? undefined : cluster.podWith(uid);
    const event = uid === undefined ? undefined : named.get(uid);
    const node = pod?.node || event?.node || (cluster.node(prefix)?.name ?? prefix);
    const [namespace, name] = pod ? [pod.namespace, pod.name] : [event?.namespace ?? '', event?.pod ?? ''];
    const where = { time, node, namespace, name, pod, uid };
    return byKernel ? { ...where, trace: 'kernel', kill: byKernel } : { ...where, trace: 'log', cgroup };
  };
  const kills = logs.flatMap((log) => log.kills);
  const processOf = ({ node, byKernel }: LoggedKill): string => `${node} ${byKernel?.pid} ${byKernel?.process}`;
  // In a log with the newest line first, the line without the cgroup comes before the one with it.
  const withCgroup = groupBy(
    kills.filter(({ cgroup }) => cgroup !== ''),
    processOf,
  );
  return kills
    .filter(
      (each) =>
        each.cgroup !== '' || !withCgroup.get(processOf(each))?.some(({ time }) => isNear(time, each.time, SLACK)),
    )
    .sort(byTime)
    .filter(({ node, time, cgroup, byKernel }) => {
      // Two logs of one node tell each kill twice, and no pod is back within a second.
      const key = `${podUidIn(cgroup) ? '' : (cluster.node(node)?.name ?? node)} ${cgroup} ${byKernel?.pid}`;
      if (byKernel && time === undefined && latest.has(key)) return false;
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
