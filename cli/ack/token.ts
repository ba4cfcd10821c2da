import { setTimeout as sleep } from 'node:timers/promises';
import { readNamespace } from '../../shared/cluster/read.js';
import { patchNamespace } from '../../shared/cluster/write.js';
import { stalledIn } from '../../shared/core/protect/pending.js';
import { statusOf } from '../../shared/core/kube/identity.js';
import { readAck, readState, tokenOf } from '../../shared/core/protect/state.js';
import type { Context } from '../../shared/reconcile/context.js';
import { reconcileNamespace } from '../../shared/reconcile/reconciliation.js';

export interface Acknowledgement {
  readonly namespace: string;
  readonly token: string;
  readonly result: 'written' | 'released' | 'refused' | 'failed';
  readonly problem?: string | undefined;
}

const POLL_MS = 200;

/** Writes the token only while it is still that of the hold which the person was shown. */
export async function writeToken(context: Context, name: string, token: string): Promise<Acknowledgement> {
  let isWritten = false;
  const { failures } = await reconcileNamespace(context, name, async ({ namespace, settings: { identity } }) => {
    const state = readState(namespace, identity);
    if (!state.ok || state.value.hold === undefined || tokenOf(state.value.hold) !== token) return;
    await patchNamespace(context.cluster, namespace, { labels: {}, annotations: { [identity.ackKey]: token } });
    isWritten = true;
    return undefined;
  });
  if (isWritten) return { namespace: name, token, result: 'written' };
  return {
    namespace: name,
    token,
    result: 'failed',
    problem: failures[0]?.message ?? 'the hold has changed meanwhile; look again',
  };
}

/** Apply removes an acknowledgement when it has judged it. */
export async function awaitResult(
  context: Context,
  written: Acknowledgement,
  deadline: number,
): Promise<Acknowledgement> {
  if (written.result !== 'written') return written;
  const { identity } = context.settings.last;
  for (;;) {
    const namespace = await readNamespace(context.cluster, written.namespace);
    if (namespace === undefined) return { ...written, result: 'failed', problem: 'the namespace is gone' };
    if (readAck(namespace, identity) !== written.token) {
      const status = statusOf(namespace);
      const state = readState(namespace, identity);
      if (status === 'protected' || (status === 'observed' && state.ok && state.value.hold === undefined))
        return { ...written, result: 'released' };
      if (status !== 'pending')
        return {
          ...written,
          result: 'refused',
          problem: 'the acknowledgement was refused; "headroom status" says why',
        };
      const stalled = stalledIn(namespace, identity);
      if (stalled !== undefined) return { ...written, result: 'failed', problem: stalled.message };
    }
    if (Date.now() > deadline) {
      return {
        ...written,
        problem: 'the default is not back yet; if no functions are running, run "headroom reconcile"',
      };
    }
    await sleep(POLL_MS);
  }
}
