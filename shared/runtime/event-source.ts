import type { Cluster, Query } from '../cluster/cluster.js';
import { follow } from '../cluster/follow.js';
import type { Kind } from '../cluster/kinds.js';
import { messageOf } from '../core/errors.js';
import { WORKLOAD_KINDS } from '../core/workload.js';
import { Coalescer } from './coalescer.js';
import { aborted } from './lifecycle.js';
import type { Log } from './log.js';
import { SETTINGS_QUERY } from './settings-source.js';
import { changeEvent, resyncEvent, type WireEvent } from './wire.js';

export interface EventSourceOptions {
  readonly cluster: Cluster;
  readonly apiServer: string;
  readonly log: Log;
  readonly resyncSeconds: number;
  /** What to watch. Asked again at each resync, since the settings may have added a kind. */
  kinds(): Promise<readonly Kind[]>;
  /** Must not throw. */
  send(event: WireEvent): Promise<void>;
  /** Called once, when every watch has started or failed to. */
  onReady(): void;
}

/** What wakes scan, apply and cleanup, HelmReleases aside. A change of the settings ConfigMap is sent as a resync. */
export const MAIN_KINDS: readonly Kind[] = [
  'Namespace',
  'LimitRange',
  'ResourceQuota',
  ...WORKLOAD_KINDS,
  'Event',
  'Package',
  'PackageSource',
  'ConfigMap',
];
const QUERIES: Partial<Record<Kind, Query>> = {
  Event: { fields: { type: 'Warning' } },
  ConfigMap: SETTINGS_QUERY,
};
/** Beyond this many undelivered events of a kind, its watch waits. */
const IN_FLIGHT_PER_KIND = 32;

/** Stands in for the ApiServerSources and the PingSource until the signal, then waits for what it has sent. */
export async function runEventSource(options: EventSourceOptions, signal: AbortSignal): Promise<void> {
  const { cluster, apiServer, log } = options;
  const followers = new Map<Kind, Promise<unknown>>();
  const resyncs = new Coalescer<void>();
  let latestResync = Promise.resolve();
  let isReady = false;

  /** Resolves once the watch has started, or has failed to and is retrying. */
  const watch = (kind: Kind): Promise<void> =>
    new Promise((started) => {
      const inFlight = new Set<Promise<void>>();
      const following = follow(
        cluster,
        kind,
        {
          query: QUERIES[kind],
          changesOnly: true,
          onSync() {
            started();
            // Changes may have been missed, and only a resync finds those.
            if (isReady) resync();
          },
          async onChange(change) {
            if (kind === 'ConfigMap') return resync();
            const sending = options.send(changeEvent(apiServer, kind, change)).finally(() => inFlight.delete(sending));
            if (inFlight.add(sending).size >= IN_FLIGHT_PER_KIND) await Promise.race(inFlight);
          },
          onError(error) {
            started();
            log.warn({ kind }, `${messageOf(error)}; retrying`);
          },
        },
        signal,
      );
      followers.set(kind, following.then(() => Promise.all(inFlight)).finally(started));
    });

  const watchNewKinds = async (): Promise<void> => {
    await Promise.all((await options.kinds()).filter((kind) => !followers.has(kind)).map(watch));
  };
  const resync = (): void => {
    latestResync = resyncs.run('', async () => {
      if (signal.aborted) return;
      await watchNewKinds();
      await options.send(resyncEvent());
    });
  };

  await watchNewKinds();
  isReady = true;
  options.onReady();
  resync();
  const timer = setInterval(resync, options.resyncSeconds * 1000);
  await aborted(signal);
  clearInterval(timer);
  await latestResync;
  await Promise.all(followers.values());
}
