import { setTimeout as sleep } from 'node:timers/promises';
import { resyncEvent, type WireEvent } from '../../shared/server/wire.js';
import { type Priority, WorkQueue } from '../../shared/reconcile/work-queue.js';
import type { Filter } from './filter.js';
import { Outbox } from './outbox.js';

/** A failure that may pass: no function answered, or one did and said that its work failed. */
export type Loss = 'down' | 'failed';

export interface Destination {
  /** Must not throw. */
  send(event: WireEvent): Promise<Loss | undefined>;
  /** Without one it gets every change. */
  readonly filter?: Filter | undefined;
}

const LONGEST_PAUSE_WHILE_DOWN_SECONDS = 5;

/**
 * Doubles with each failure. Trying a sink that is down costs nothing, and a blocker may be waiting for it. After any
 * other failure each try is a whole resync, so the pause grows to the time between two.
 */
export function retrySeconds(loss: Loss, failures: number, resyncSeconds: number): number {
  return Math.min(2 ** failures, resyncSeconds, loss === 'down' ? LONGEST_PAUSE_WHILE_DOWN_SECONDS : Infinity);
}

export function pause(seconds: number, signal: AbortSignal): Promise<void> {
  return sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);
}

/** The events on their way to one destination, which holds up no other when it fails or hangs. */
export class Route {
  readonly filter: Filter | undefined;
  readonly outbox: Outbox;
  private readonly resyncs: WorkQueue<WireEvent, Loss | undefined>;
  private latestResync: Promise<unknown> | undefined;

  constructor(destination: Destination, resyncSeconds: number, signal: AbortSignal) {
    this.filter = destination.filter;
    // A filter does not repeat itself, so a resync makes up for a lost event: the first resync too, after an install.
    const send = async (event: WireEvent, priority: Priority): Promise<Loss | undefined> => {
      const loss = signal.aborted ? undefined : await destination.send(event);
      if (loss === undefined || this.filter === undefined) return undefined;
      this.latestResync = this.resyncs.add('', resyncEvent(), priority);
      return loss;
    };
    this.outbox = new Outbox((event) => send(event, 'urgent'));
    this.resyncs = new WorkQueue({
      workers: 1,
      run: (_key, event) => send(event, 'normal'),
      backOff: (loss, failures) => loss && pause(retrySeconds(loss, failures, resyncSeconds), signal),
    });
  }

  resync(event: WireEvent): void {
    this.latestResync = this.resyncs.add('', event, 'urgent');
  }

  async drained(): Promise<void> {
    await Promise.all([this.latestResync, this.outbox.drained()]);
  }
}
