import { setTimeout as sleep } from 'node:timers/promises';
import { resyncEvent, type WireEvent } from '../../shared/events/wire.js';
import { type Priority, WorkQueue } from '../../shared/reconcile/work-queue.js';
import type { Filter } from './filter.js';
import { Outbox } from './outbox.js';

export interface Destination {
  /** Gives 'lost' for a failure that may pass. Must not throw. */
  send(event: WireEvent): Promise<'lost' | undefined>;
  /** Without one it gets every change. */
  readonly filter?: Filter | undefined;
}

const FIRST_RETRY_MS = 1000;

/** Doubles with each failure, up to the time between two resyncs. */
export function retryPause(failures: number, resyncSeconds: number, signal: AbortSignal): Promise<void> {
  const wait = Math.min(FIRST_RETRY_MS * 2 ** failures, resyncSeconds * 1000);
  return sleep(wait, undefined, { signal }).catch(() => undefined);
}

/** The events on their way to one destination, which holds up no other when it fails or hangs. */
export class Route {
  readonly filter: Filter | undefined;
  readonly outbox: Outbox;
  private readonly resyncs: WorkQueue<WireEvent, boolean>;
  private latestResync: Promise<unknown> | undefined;

  constructor(destination: Destination, resyncSeconds: number, signal: AbortSignal) {
    this.filter = destination.filter;
    // A filter does not repeat itself, so a resync makes up for a lost event: the first resync too, after an install.
    const send = async (event: WireEvent, priority: Priority): Promise<boolean> => {
      const isOwed = !signal.aborted && (await destination.send(event)) === 'lost' && this.filter !== undefined;
      if (isOwed) this.latestResync = this.resyncs.add('', resyncEvent(), priority);
      return isOwed;
    };
    this.outbox = new Outbox((event) => send(event, 'urgent'));
    this.resyncs = new WorkQueue({
      workers: 1,
      run: (_key, event) => send(event, 'normal'),
      backOff: (isOwed, failures) => (isOwed ? retryPause(failures, resyncSeconds, signal) : undefined),
    });
  }

  resync(event: WireEvent): void {
    this.latestResync = this.resyncs.add('', event, 'urgent');
  }

  async drained(): Promise<void> {
    await Promise.all([this.latestResync, this.outbox.drained()]);
  }
}
