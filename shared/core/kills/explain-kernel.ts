import { shellCommand } from '../base/shell.js';
import { formatTime } from '../base/text.js';
import { type Cause, causeOf, type Scene } from './cause.js';
import type { ClusterIndex } from './cluster-index.js';
import type { Explanation, Kill } from './kill.js';
import type { RecordOf } from './record.js';
import type { Termination } from './traces.js';
import { podUidIn } from './kernel-log.js';

export const IF_UNKNOWN =
  'The kernel\'s log names the cgroup that ran out: give the node\'s dmesg to --talos-log. A request that covers its use ("headroom size") helps if it was the node.';

export function explainOomKilled(record: RecordOf<'oom-killed'>, scene: Scene): Explanation {
  const { name, termination, node, processes } = record;
  const { container, isOomKilled, livedOn, startedAt, time } = termination;
  const victim = `container ${container} of pod ${name}`;
  const span = startedAt && time ? ` between ${formatTime(startedAt)} and ${formatTime(time)}` : '';
  const what = livedOn
    ? `The kernel killed a child process in ${victim} at some time${span}. The container itself lived on.`
    : isOomKilled
      ? `The kernel killed ${victim}.`
      : `The kernel most likely killed ${victim}: it died of a SIGKILL right after its start, which a runtime may report as an Error.`;
  const cause = causeOf(record, scene);
  const others =
    processes.length > 1 ? ` The processes ${processes.join(', ')} died then, and some may not be its own.` : '';
  return {
    by: 'kernel',
    certain: isOomKilled,
    defaultWouldHelp: false,
    message: `${what} ${cause.why}${others}${restartsOf(termination)}`,
    ...fixFor(cause, `container ${container}`, node, scene.cluster),
  };
}

export function explainKernelLine(record: RecordOf<'kernel'>, cluster: ClusterIndex): Explanation {
  const { kill, name, uid, node, termination } = record;
  const pod = uid === undefined ? undefined : `pod ${name || uid}`;
  const place = pod
    ? `${termination ? `container ${termination.container} of ` : ''}${pod}`
    : kill.cgroup && `the cgroup ${kill.cgroup}`;
  const cause = causeInLog(kill.exhausted, kill.cgroup);
  return {
    by: 'kernel',
    certain: true,
    defaultWouldHelp: false,
    message: `The kernel killed ${kill.process ? `the process ${kill.process}` : 'a process'}${place && ` in ${place}`}. ${cause.why}`,
    ...fixFor(cause, pod ? 'it' : 'that cgroup', node, cluster),
  };
}

function causeInLog(exhausted: string, own: string): Cause {
  if (exhausted === '') return { cause: 'unknown', why: 'A cgroup ran out of memory, and it is not known which.' };
  if (exhausted === '/') return { cause: 'node', why: 'The whole node ran out of memory.' };
  // Whatever lies above a pod's own cgroup is shared with the other pods.
  if (podUidIn(own) !== undefined && podUidIn(exhausted) === undefined)
    return { cause: 'node', why: `The node's memory for pods ran out (${exhausted}), and not its own limit.` };
  return {
    cause: 'limit',
    why:
      exhausted === own
        ? 'It reached its own limit.'
        : `It reached the limit of ${podUidIn(exhausted) ? 'its pod' : exhausted}.`,
  };
}

function fixFor(
  { cause, isDefault }: Cause,
  victim: string,
  node: string,
  cluster: ClusterIndex,
): Pick<Kill, 'cause' | 'mend' | 'command'> {
  if (cause === 'limit')
    return {
      cause,
      mend: `Give ${victim} a larger memory limit${isDefault ? ' of its own' : ''}, or find out why it grows.`,
    };
  if (cause !== 'node') return { cause, mend: IF_UNKNOWN };
  return {
    cause,
    mend:
      'No limit prevents this. Give the pods there memory requests that cover their use ("headroom size"), ' +
      'and set reservations, so that the kubelet evicts before the kernel kills.',
    command: cluster.node(node) && shellCommand('headroom', 'reserve', '--node', node),
  };
}

export function restartsOf({ restarts }: Termination): string {
  return restarts > 1 ? ` It has restarted ${restarts} times, and its status forgets the earlier causes.` : '';
}
