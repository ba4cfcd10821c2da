import { howToCover } from '../analysis/how-to-cover.js';
import { defaultsIn } from '../analysis/forecast.js';
import { talosVersionOf, UPGRADE } from '../kube/talos.js';
import { formatMemory } from '../kube/pod-metrics.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import { isLimitFree, withMemoryDefaults } from '../kube/pod.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import { shellCommand } from '../base/shell.js';
import type { Kill } from './kill.js';
import type { ClusterIndex, Placed } from './cluster-index.js';
import type { KillRecord } from './records.js';
import type { Termination } from './traces.js';

type Of<Trace> = Extract<KillRecord, { trace: Trace }>;
type Fix = Pick<Kill, 'mend' | 'command'>;

export interface Explanation extends Fix, Pick<Kill, 'by' | 'certain' | 'message' | 'defaultWouldHelp'> {
  /** Where it outgrew a limit, no other pod is to blame. */
  readonly isOwnDoing?: boolean;
}

const KERNEL = { by: 'kernel', certain: true, defaultWouldHelp: false } as const;

export function explain(record: KillRecord, cluster: ClusterIndex): Explanation {
  switch (record.trace) {
    case 'log':
      return {
        by: 'talos',
        certain: true,
        message: `Talos's OOM handler killed ${victimOf(record)}.`,
        ...talosFix(record, cluster),
      };
    case 'sigkill': {
      const { termination, name, hasProbe } = record;
      const message =
        `Container ${termination.container} of pod ${name} died of a SIGKILL that nothing else explains, as under ` +
        `Talos's OOM handler.${hasProbe ? ' A failed probe looks the same once its Events have expired.' : ''}` +
        `${restartsOf(termination)} --talos-log settles it.`;
      return { by: 'talos', certain: false, message, ...talosFix(record, cluster) };
    }
    case 'oom-killed':
      return explainOomKilled(record, cluster);
    case 'system-oom':
      return {
        ...KERNEL,
        message: `The whole node ran out of memory: ${record.message}.`,
        ...reserve(record, cluster),
      };
    case 'eviction': {
      const message = `The kubelet evicted pod ${record.name}: ${record.message.trim()}`;
      const mend =
        'Give it a memory request that covers its use, or a system-critical priority class. ' +
        'The kubelet evicts pods above their request first, limit or not.';
      return { by: 'eviction', certain: true, defaultWouldHelp: false, message, mend };
    }
  }
}

function victimOf({ name, uid, cgroup, pod }: Of<'log'>): string {
  if (uid === undefined) return `the cgroup ${cgroup}, which is no pod`;
  return pod ? `pod ${name}` : `pod ${name || uid}, which was not found and may be gone`;
}

function restartsOf({ restarts }: Termination): string {
  return restarts > 1 ? ` It has restarted ${restarts} times, and its status forgets the earlier causes.` : '';
}

function talosFix(record: Of<'log' | 'sigkill'>, cluster: ClusterIndex): Fix & Pick<Kill, 'defaultWouldHelp'> {
  const { pod, node } = record;
  const { killsZeroScore } = cluster.handlerOn(node);
  const obstacle = obstacleToDefault(record, cluster);
  const defaultWouldHelp = obstacle === undefined && (!killsZeroScore || cluster.hasOtherVictim(node, pod));
  const isNoPod = pod === undefined && uidOf(record) === undefined;
  const advise = (mend: string): ReturnType<typeof talosFix> => ({ defaultWouldHelp, mend });
  if (killsZeroScore || (isNoPod && talosVersionOf(cluster.node(node)?.osImage) === undefined))
    return advise(`${UPGRADE}. Before those, it kills any cgroup once every pod has a limit.`);
  if (isNoPod)
    return advise("This node's Talos kills only pods by default. Unless it was upgraded since, check its OOMConfig.");
  if (obstacle !== undefined) return advise(obstacle);
  if (pod === undefined)
    return advise(
      'Run "headroom audit" to see whether its successor has a memory limit, and "headroom rollout" if not.',
    );
  return { defaultWouldHelp, ...wayToDefault(pod, cluster) };
}

const uidOf = (record: Of<'log' | 'sigkill'>): string | undefined => (record.trace === 'log' ? record.uid : undefined);

/** Why the default would not have saved the victim, and what to do instead. */
function obstacleToDefault(record: Of<'log' | 'sigkill'>, cluster: ClusterIndex): string | undefined {
  const { pod } = record;
  // The UID of a static pod is a hash, without dashes.
  if (pod ? pod.isMirror : !uidOf(record)?.includes('-'))
    return 'No default reaches a static pod. Spare it with the OOMConfig that "headroom audit" prints.';
  if (pod === undefined) return undefined;
  if (hasMemoryMax(cluster.specOf(pod)))
    return "It has a memory limit now. If it had one then, check the node's Talos version and OOMConfig.";
  if (hasMemoryMax(withMemoryDefaults(pod.pod, cluster.input.settings))) return undefined;
  return 'Give it a memory limit of its own. "headroom audit" says why the default cannot.';
}

function wayToDefault(pod: Placed, cluster: ClusterIndex): Fix {
  const advise = (mend: string): Fix => ({ mend });
  const { namespace } = pod;
  const forecast = cluster.input.forecasts.find((each) => each.namespace.name === namespace);
  if (forecast === undefined)
    return advise(
      `Give it a memory limit. If ${namespace} is a system namespace, target it and run "headroom rollout".`,
    );
  if (defaultsIn(forecast, cluster.input.settings) === undefined)
    return advise(
      `Give it a memory limit, or fix what keeps the default out of ${namespace} ("headroom status") and run "headroom rollout".`,
    );
  const { workload, topOwner } = cluster.ownersOf(namespace, pod.name);
  const { mend, command } = howToCover({ namespace, kind: workload.kind, topOwner });
  const rollout = 'A restart in the same pod gets no default. Once the default stands, run "headroom rollout".';
  return { mend: command === undefined ? mend : rollout, command };
}

/** The limit that binds a container, and whether it is the default. */
function limitOf(
  pod: Placed,
  name: string,
  cluster: ClusterIndex,
): { limit: Quantity | undefined; isDefault: boolean } {
  const spec = cluster.specOf(pod);
  const own = spec.containers.find((each) => each.name === name)?.limits.memory;
  const written = pod.pod.containers.find((each) => each.name === name);
  return {
    limit: own || spec.resources.limits.memory,
    isDefault: Boolean(own) && written !== undefined && isLimitFree(written),
  };
}

function explainOomKilled(record: Of<'oom-killed'>, cluster: ClusterIndex): Explanation {
  const { pod, name, node, termination, nodeRanOut } = record;
  const { limit, isDefault } = pod ? limitOf(pod, termination.container, cluster) : {};
  const { allocatable, capacity } = cluster.node(node) ?? {};
  const room = allocatable?.memory ?? capacity?.memory;
  const said = (cause: string): string =>
    `The kernel killed container ${termination.container} of pod ${name}. ${cause}${restartsOf(termination)}`;

  const byNode = (cause: string): Explanation => ({ ...KERNEL, message: said(cause), ...reserve(record, cluster) });
  if (nodeRanOut) return byNode('The whole node ran out of memory, as a SystemOOM Event says.');
  if (!limit) return byNode('It has no limit, so the node ran out of memory.');
  const which = `${isDefault ? 'the default' : 'its own'} limit of ${formatQuantity(limit)}`;
  if (room !== undefined && limit > room)
    return byNode(`The node ran out of memory: it offers pods ${formatMemory(room)}, less than ${which}.`);
  return {
    ...KERNEL,
    isOwnDoing: true,
    message: said(
      room === undefined
        ? `It reached ${which}, unless the node, whose size is not known, ran out first.`
        : `It most likely reached ${which}.`,
    ),
    mend: `Give container ${termination.container} a larger memory limit${isDefault ? ' of its own' : ''}, or find out why it grows.`,
  };
}

function reserve({ node }: KillRecord, cluster: ClusterIndex): Fix {
  return {
    mend:
      'No default prevents this. Give the pods there memory requests that cover their use, ' +
      'and set reservations, so that the kubelet evicts before the kernel kills.',
    command: cluster.node(node) && shellCommand('headroom', 'reserve', '--node', node),
  };
}
