import type { Cluster, KubeObject } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { readList } from '../../shared/cluster/read.js';
import { messageOf } from '../../shared/core/base/errors.js';
import { warningSchema } from '../../shared/core/protect/refusal.js';
import { parseRolloutPod, type RolloutPod } from '../../shared/core/rollout/pod.js';
import { type Progress, relapseOf } from '../../shared/core/rollout/progress.js';
import type { ActionStep } from '../../shared/core/rollout/step.js';

/** Watches a namespace's pods until they show `done` or `failed`. It is still `waiting` if the time runs out. */
export async function awaitProgress(
  cluster: Cluster,
  { namespace, seconds }: { readonly namespace: string; readonly seconds: number },
  progressOf: (pods: readonly RolloutPod[]) => Progress,
  onWaiting: (why: string) => void,
): Promise<Progress> {
  const finished = new AbortController();
  const timer = setTimeout(() => finished.abort(), seconds * 1000);
  const pods = new Map<string | undefined, RolloutPod>();
  let progress: Progress = { state: 'waiting', why: 'its pods could not be read' };

  const keep = (object: KubeObject): void => {
    const parsed = parseRolloutPod(object);
    if (parsed.ok) pods.set(object.metadata.uid, parsed.value);
  };
  const report = (next: Progress): void => {
    if (finished.signal.aborted) return;
    progress = next;
    if (next.state === 'waiting') onWaiting(next.why);
    else finished.abort();
  };
  await listAndWatch(
    cluster,
    'Pod',
    {
      query: { namespace },
      onSync(objects) {
        pods.clear();
        objects.forEach(keep);
        report(progressOf([...pods.values()]));
      },
      onChange({ type, object }) {
        if (type === 'DELETED') pods.delete(object.metadata.uid);
        else keep(object);
        report(progressOf([...pods.values()]));
      },
      // Replacing a CNI's or a proxy's pod may well cut the way to the API server for a moment.
      onError: (error) => report({ state: 'waiting', why: messageOf(error) }),
    },
    finished.signal,
  );
  clearTimeout(timer);
  return progress;
}

/** Asks after a pod that a step has covered. The next step's own read reports a server that does not answer. */
export async function readRelapse(cluster: Cluster, covered: RolloutPod): Promise<string | undefined> {
  const parsed = parseRolloutPod(await cluster.get('Pod', covered).catch(() => undefined));
  return parsed.ok ? relapseOf(covered, parsed.value) : undefined;
}

/** A controller's account may meet a policy that the dry run, made as the user, did not. */
export async function lastFailedCreate(
  cluster: Cluster,
  { pod }: ActionStep,
  since: number,
): Promise<string | undefined> {
  const query = { namespace: pod.namespace, fields: { reason: 'FailedCreate' } };
  const { items } = await readList(cluster, 'Event', warningSchema, query);
  // The server counts whole seconds.
  return items.findLast(({ about, lastSeen }) => about.name === pod.controller?.name && lastSeen > since - 1000)
    ?.message;
}
