import { howToCover } from '../analysis/how-to-cover.js';
import { defaultsIn } from '../analysis/forecast.js';
import { talosVersionOf, UPGRADE } from '../kube/talos.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import { withMemoryDefaults } from '../kube/pod.js';
import type { Explanation, Kill } from './kill.js';
import type { ClusterIndex, Placed, RememberedKill } from './cluster-index.js';
import type { KillRecord, RecordOf } from './record.js';
import { explainKernelLine, explainOomKilled, IF_UNKNOWN, restartsOf } from './explain-kernel.js';
import type { Scene } from './cause.js';

type Fix = Pick<Kill, 'mend' | 'command'>;

const BY_TALOS = { by: 'talos', cause: '' } as const;
const EVICTED = {
  by: 'eviction',
  certain: true,
  cause: '',
  defaultWouldHelp: false,
  mend:
    'Give it a memory request that covers its use ("headroom size"), or a system-critical priority class. ' +
    'The kubelet evicts pods above their request first, limit or not.',
} as const;

export function explain(record: KillRecord, scene: Scene): Explanation {
  const { cluster } = scene;
  switch (record.trace) {
    case 'log':
      return {
        ...BY_TALOS,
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
      return { ...BY_TALOS, certain: false, message, ...talosFix(record, cluster) };
    }
    case 'oom-killed':
      return explainOomKilled(record, scene);
    case 'kernel':
      return explainKernelLine(record, cluster);
    case 'eviction':
      return { ...EVICTED, message: `The kubelet evicted pod ${record.name}: ${record.message.trim()}` };
    case 'remembered':
      return explainRemembered(record.kill);
  }
}

function explainRemembered({ by, pod, container }: RememberedKill): Explanation {
  const message =
    pod === undefined
      ? "Headroom's metrics recorded this kill. Kubernetes has forgotten the details."
      : `kube-state-metrics recorded that container ${container} of pod ${pod} was OOMKilled.`;
  if (by === 'eviction') return { ...EVICTED, message };
  if (by === 'kernel')
    return { by, certain: pod !== undefined, cause: 'unknown', defaultWouldHelp: false, message, mend: IF_UNKNOWN };
  const mend = 'Run "headroom audit" to see whether it has a memory limit now, and "headroom rollout" if not.';
  return { ...BY_TALOS, certain: false, defaultWouldHelp: true, message, mend };
}

function victimOf({ name, uid, cgroup, pod }: RecordOf<'log'>): string {
  if (uid === undefined) return `the cgroup ${cgroup}, which is no pod`;
  return pod ? `pod ${name}` : `pod ${name || uid}, which was not found and may be gone`;
}

function talosFix(record: RecordOf<'log' | 'sigkill'>, cluster: ClusterIndex): Fix & Pick<Kill, 'defaultWouldHelp'> {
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

const uidOf = (record: RecordOf<'log' | 'sigkill'>): string | undefined =>
  record.trace === 'log' ? record.uid : undefined;

/** Why the default would not have saved the victim, and what to do instead. */
function obstacleToDefault(record: RecordOf<'log' | 'sigkill'>, cluster: ClusterIndex): string | undefined {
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
  const rollout = 'A restart in the same pod gets no default. Once the default exists, run "headroom rollout".';
  return { mend: command === undefined ? mend : rollout, command };
}
