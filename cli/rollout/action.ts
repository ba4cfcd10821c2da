// Carries out one step that has just been judged, from its write to its end.
import { messageOf } from '../../shared/core/base/errors.js';
import { isLimitFree } from '../../shared/core/kube/pod.js';
import { parseRolloutPod, type RolloutPod } from '../../shared/core/rollout/pod.js';
import { type Progress, progressOf, undoProgressOf } from '../../shared/core/rollout/progress.js';
import { resizePatch } from '../../shared/core/rollout/resize.js';
import type { ActionStep, Step } from '../../shared/core/rollout/step.js';
import type { Clients } from './dry-run.js';
import { awaitProgress, lastFailedCreate } from './wait.js';
import { startedWith } from '../../shared/core/rollout/raises.js';

export interface Outcome {
  readonly step: Step;
  readonly result: 'done' | 'failed' | 'not-run';
  /** What came of it, where the step's own message does not say. */
  readonly note?: string;
  readonly covered?: RolloutPod | undefined;
  /** Set for a failed step that has left its workload as it was. */
  readonly isUndone?: boolean;
}

/** Taking a pod away takes little time, however short the wait for a new one was meant to be. */
const MIN_UNDO_SECONDS = 30;

export async function begin({ actions }: Clients, step: ActionStep, overlap: number): Promise<void> {
  const { action, pod, controller, isUnderWay } = step;
  if (isUnderWay) return;
  if (action === 'evict') return actions.evict(pod);
  if (action === 'restart') return controller && actions.setRestartedAt(controller, new Date().toISOString(), overlap);
  // The mark comes first: a limit without it would pass for the author's own if the run were killed in between.
  const limitFree = pod.stored.containers.filter(isLimitFree).map(({ name }) => name);
  if (limitFree.length > 0) await actions.markDefaulted(pod, [...new Set([...pod.defaulted, ...limitFree])]);
  if (step.raises.size > 0) await actions.markRaised(pod, startedWith(step));
  await actions.resize(pod, resizePatch(step));
}

export async function finish(
  clients: Clients,
  step: ActionStep,
  seconds: number,
  onWaiting: (why: string) => void,
): Promise<Outcome> {
  const [{ cluster, actions }, { pod, action }, started] = [clients, step, Date.now()];
  const until = (judge: typeof progressOf, limit: number): Promise<Progress> =>
    awaitProgress(cluster, { namespace: pod.namespace, seconds: limit }, (pods) => judge(step, pods), onWaiting);

  const { state, why, covered } = await until(progressOf, seconds);
  if (state === 'done') {
    if (action === 'resize') await actions.markResized(pod, new Date());
    return { step, result: 'done', note: why, covered };
  }
  const refusal = state === 'waiting' && action === 'evict' && (await lastFailedCreate(cluster, step, started));
  const note = state === 'waiting' ? `after ${seconds} s, ${why}${refusal ? ` (${refusal})` : ''}` : why;
  if (action !== 'restart') return { step, result: 'failed', note };

  try {
    if (!(await takeBack(clients, step))) return { step, result: 'failed', note };
  } catch (error) {
    return {
      step,
      result: 'failed',
      note: `${note}; the next run undoes the restart, as this one ${messageOf(error)}`,
    };
  }
  const undoing = await until(undoProgressOf, Math.max(seconds, MIN_UNDO_SECONDS));
  const isUndone = undoing.state === 'done';
  // Without the mark, the next run only tries again.
  if (isUndone) await actions.markRestartUndone(pod, new Date()).catch(() => undefined);
  const how = isUndone ? 'was undone, and' : 'was taken back, but';
  return { step, result: 'failed', note: `${note}; the restart ${how} ${undoing.why}`, isUndone };
}

/** False once the old pod is on its way out. The restart has then finished, and taking it back would start another. */
async function takeBack({ cluster, actions }: Clients, { pod, workload }: ActionStep): Promise<boolean> {
  const now = parseRolloutPod(await cluster.get('Pod', pod));
  if (!now.ok || now.value.isTerminating) return false;
  await actions.setRestartedAt({ namespace: pod.namespace, name: workload.name }, pod.restartedAt);
  return true;
}
