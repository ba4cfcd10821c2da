import pMap from 'p-map';
import { asReference, toMessage, type WireEvent } from '../../shared/server/wire.js';
import { WorkQueue } from '../../shared/reconcile/work-queue.js';

const NAMESPACES_AT_ONCE = 64;
const EVENTS_AT_ONCE = 16;
/** Beyond this much undelivered JSON, events lose their objects and repeats are merged. */
const BACKLOG_BYTES = 8 * 2 ** 20;

/** By the event's id, or by its object once that is left out. */
type Batch = Map<string | undefined, { readonly event: WireEvent; readonly bytes: number }>;

/** Delivers events namespace by namespace, so that one which fails or hangs holds up neither another nor a watch. */
export class Outbox {
  private readonly queue: WorkQueue<Batch, unknown>;
  private readonly undelivered = new Set<Promise<unknown>>();
  private bytes = 0;

  /** `send` must not throw. */
  constructor(send: (event: WireEvent) => Promise<unknown>) {
    this.queue = new WorkQueue<Batch, unknown>({
      workers: NAMESPACES_AT_ONCE,
      merge(waiting, added) {
        for (const [key, entry] of added) waiting.set(key, entry);
        return waiting;
      },
      run: (_namespace, batch) =>
        pMap(
          batch,
          async ([key, { event, bytes }]) => {
            await send(event);
            batch.delete(key);
            this.bytes -= bytes;
          },
          { concurrency: EVENTS_AT_ONCE },
        ),
    });
  }

  add(namespace: string, event: WireEvent): void {
    const { headers } = event;
    const { body } = toMessage(event);
    const fits = this.bytes + body.length <= BACKLOG_BYTES;
    if (fits) this.bytes += body.length;
    const batch: Batch = fits
      ? new Map([[headers['ce-id'], { event: { headers, body }, bytes: body.length }]])
      : new Map([[headers['ce-subject'], { event: asReference(event), bytes: 0 }]]);
    this.track(this.queue.add(namespace, batch));
  }

  async drained(): Promise<void> {
    await Promise.all(this.undelivered);
  }

  private track(delivery: Promise<unknown>): void {
    if (this.undelivered.has(delivery)) return;
    this.undelivered.add(delivery);
    void delivery.finally(() => this.undelivered.delete(delivery));
  }
}
