import { type Failure, failureOf } from '../cluster/failure.js';
import { ClusterReader } from '../cluster/cluster-reader.js';
import { readNamespace } from '../cluster/read.js';
import { deleteLimitRange, patchNamespace } from '../cluster/write.js';
import { messageOf } from '../core/base/errors.js';
import { SCAN_ANNOTATION } from '../core/kube/identity.js';
import type { LimitRange } from '../core/kube/limit-range.js';
import type { Namespace, NamespacePatch } from '../core/kube/objects.js';
import type { Explanation, Notice } from '../core/protect/reasons.js';
import type { Settings } from '../core/settings/settings.js';
import type { Repeat, WrittenValues } from './contention.js';
import type { Context } from './context.js';
import type { Action } from '../core/protect/steps.js';
import type { ReconcileOutcome } from './reconciler.js';
import { recordEvent } from './record-event.js';
import { MAX_ATTEMPTS, retryOnConflict } from './retry.js';

export const CONTESTED: Explanation = {
  reason: 'Contested',
  message:
    "Something keeps undoing Headroom's writes in this namespace, so Headroom waits longer each time, up to five " +
    'minutes. Find the controller that removes its LimitRange, labels or annotations, and have it leave them alone.',
};

/**
 * Reads the Namespace, then the settings, and leaves the rest of the evidence to `attempt`. In that order, a write
 * with the Namespace's version cannot overtake one that was based on later settings or evidence. Starts again on a
 * stale write, or when `attempt` asks to. Never throws.
 */
export async function reconcileNamespace(
  context: Context,
  name: string,
  attempt: (reconciliation: Reconciliation) => Promise<'again' | undefined>,
): Promise<ReconcileOutcome> {
  let outcome: ReconcileOutcome = { changes: [], failures: [], needsAnotherRound: false };
  const once = async (): Promise<'again' | undefined> => {
    // What an earlier attempt wrote stays written, but what it could not read may be readable now.
    const { changes, needsAnotherRound } = outcome;
    outcome = { changes, failures: [], needsAnotherRound };
    const namespace = await readNamespace(context.cluster, name);
    if (namespace === undefined) return undefined;
    context.untargeted.notice(namespace);
    const reconciliation = new Reconciliation(context, namespace, await context.settings.read(), outcome);
    try {
      return await attempt(reconciliation);
    } finally {
      reconciliation.failed(reconciliation.reader.failures);
      context.gauges?.onNamespace(reconciliation.namespace);
    }
  };
  try {
    for (let rounds = 1; (await retryOnConflict(context, once)) === 'again'; rounds++)
      if (rounds >= MAX_ATTEMPTS) throw new Error('the Namespace keeps changing; the next event or resync tries again');
  } catch (error) {
    outcome.failures.unshift(failureOf(error, name));
  }
  return outcome;
}

/** One attempt at one namespace. */
export class Reconciliation {
  readonly reader: ClusterReader;
  /** Set by `mustWait`, where the attempt repeats writes that were undone. */
  private repeat: Repeat | undefined;
  private isCounted = false;

  constructor(
    readonly context: Context,
    /** As it was read, or as this attempt last wrote it. */
    public namespace: Namespace,
    readonly settings: Settings,
    readonly outcome: ReconcileOutcome,
  ) {
    this.reader = new ClusterReader(context, settings, namespace);
  }

  /** Fails with 409 unless the Namespace is still as this attempt knows it. */
  async patch(patch: NamespacePatch): Promise<void> {
    this.namespace = await patchNamespace(this.context.cluster, this.namespace, patch);
    this.wrote(keysOf(patch));
  }

  /** Whether someone else has written to the Namespace since. */
  async isOutdated(): Promise<boolean> {
    const latest = await readNamespace(this.context.cluster, this.namespace.name);
    return latest?.resourceVersion !== this.namespace.resourceVersion;
  }

  async withdraw(managed: LimitRange): Promise<void> {
    await deleteLimitRange(this.context.cluster, managed);
    this.wrote({ limitRange: null });
  }

  /** For a default that must go although its Namespace takes no write. The failure says that nothing was recorded. */
  async withdrawUnrecorded(managed: LimitRange, { reason, message }: Explanation, refusal: unknown): Promise<void> {
    const failure = failureOf(refusal, this.namespace.name);
    try {
      await this.withdraw(managed);
    } catch (error) {
      const exit = 'the default must go, but this process cannot remove it; run "headroom reconcile"';
      this.failed([{ ...failure, message: `${exit}: ${failure.message}` }]);
      throw error;
    }
    const unrecorded = `The LimitRange was removed, but nothing was recorded on the Namespace: ${messageOf(refusal)}`;
    this.changed('withdrawn', { reason, message: `${message} ${unrecorded}` });
    this.failed([{ ...failure, message: `the LimitRange was removed, but nothing was recorded: ${failure.message}` }]);
    await this.recordEvent({ type: 'Warning', reason: 'WriteRefused', message: `${unrecorded}. ${message}` });
  }

  /** Whether these writes were undone so often that they have to wait. Never ask this of a withdrawal. */
  async mustWait(patch: NamespacePatch | undefined, limitRange?: string): Promise<boolean> {
    const { context, namespace } = this;
    const wanted = { ...(patch && keysOf(patch)), ...(limitRange !== undefined && { limitRange }) };
    // Each function that drops the scan finds it written again by another, which is no fight.
    const contested = Object.entries(wanted).filter(([key, value]) => key !== SCAN_ANNOTATION || value !== null);
    const current = { ...keysOf(namespace), limitRange: null };
    const repeat = context.contention.check(
      namespace.name,
      Object.fromEntries(contested),
      current,
      context.now().getTime(),
    );
    if (!repeat?.wait) {
      this.repeat = repeat;
      return false;
    }
    this.outcome.retryAfter = repeat.wait;
    if (repeat.isNews) {
      context.log.warn({ namespace: namespace.name, reason: CONTESTED.reason }, CONTESTED.message);
      await this.recordEvent({ type: 'Warning', ...CONTESTED });
    }
    return true;
  }

  wrote(written: WrittenValues): void {
    const isRepeat = this.repeat !== undefined && !this.isCounted;
    this.isCounted = true;
    this.context.contention.record(this.namespace.name, written, isRepeat, this.context.now().getTime());
  }

  /** Records and logs something that was written. */
  changed(action: Action, { reason, message }: Explanation): void {
    const namespace = this.namespace.name;
    this.outcome.changes.push({ namespace, action, reason, message });
    this.context.log.info({ namespace, action, reason }, message);
  }

  failed(failures: readonly Failure[]): void {
    this.outcome.failures.push(...failures.map((failure) => ({ ...failure, namespace: this.namespace.name })));
  }

  async recordEvent(notice: Notice): Promise<void> {
    const { name, uid, deletionTimestamp } = this.namespace;
    // A terminating namespace takes no new Events, and a contested one has had its Warning.
    if (deletionTimestamp !== undefined || this.repeat?.isContested) return;
    await recordEvent(this.context, { apiVersion: 'v1', kind: 'Namespace', name, namespace: name, uid }, notice);
  }
}

function keysOf({ labels, annotations }: NamespacePatch): WrittenValues {
  return { ...labels, ...annotations };
}
