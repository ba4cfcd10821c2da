import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import type { Cluster, Page, Query, WatchEvent } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { isRefusal } from '../../shared/cluster/api-error.js';
import { isExtraKind } from '../../shared/core/protect/extra-evidence.js';
import { keyOf } from '../../shared/core/protect/change-predicate.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { isCustom, type Kind } from '../../shared/core/kube/kinds.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { asReference, changeEvent, resyncEvent, type WireEvent } from '../../shared/server/wire.js';
import { aborted } from '../../shared/server/lifecycle.js';
import { INSTALL_KINDS } from '../../shared/reconcile/function-spec.js';
import { SETTINGS_QUERY } from '../../shared/reconcile/settings-source.js';
import { type Priority, WorkQueue } from '../../shared/reconcile/work-queue.js';
import type { Log } from '../../shared/telemetry/log.js';
import { type Destination, pause, retrySeconds, Route } from './route.js';

export type WatchState = 'up' | 'down' | 'skipped';

export interface EventSourceOptions {
  readonly cluster: Cluster;
  readonly apiServer: string;
  readonly log: Log;
  readonly resyncSeconds: number;
  /** Reads the settings again, before each resync. */
  refresh?(): Promise<unknown>;
  /** What to watch. Asked again at each resync, since the settings may have added a kind. */
  kinds(): Promise<readonly Kind[]>;
  /** Sees every event whole and in order, and whether it is then sent anywhere. */
  record?: ((event: WireEvent, isSent: boolean) => void) | undefined;
  /** Either all have a filter, or none has. */
  readonly destinations: readonly Destination[];
  /** Told of each watch before it starts, and whenever it starts, stops or turns out to be one to do without. */
  onWatch?(kind: Kind, state: WatchState): void;
}

/** What triggers scan, apply and cleanup, and the settings ConfigMap, whose change is sent as a resync. */
export async function mainKinds(cluster: Cluster, { helmReleaseSelector }: Settings): Promise<Kind[]> {
  const kinds = [...new Set(MAIN_FUNCTIONS.flatMap(({ watches }) => watches))];
  const always = kinds.filter((kind) => !isCustom(kind) && (kind !== 'HelmRelease' || helmReleaseSelector));
  const custom = await cluster.served?.(kinds.filter(isCustom)).catch(() => undefined);
  return [...always, ...(custom ?? []), 'ConfigMap'];
}

const QUERIES: Partial<Record<Kind, Query>> = {
  Event: { fields: { type: 'Warning' } },
  ConfigMap: SETTINGS_QUERY,
};

/** A filter judges each stage's objects by those of the stages before. */
const LISTED_FIRST: readonly (readonly Kind[])[] = [
  INSTALL_KINDS,
  ['Namespace'],
  ['LimitRange', 'HorizontalPodAutoscaler', 'VerticalPodAutoscaler'],
];

/** Stands in for the ApiServerSources and the PingSource until the signal, then waits for what it has sent. */
export async function runEventSource(options: EventSourceOptions, signal: AbortSignal): Promise<void> {
  const { cluster, apiServer, log } = options;
  const watches = new Map<Kind, Promise<unknown>>();
  const routes = options.destinations.map((each) => new Route(each, options.resyncSeconds, signal));
  const filters = routes.flatMap(({ filter }) => filter ?? []);
  let latestResync: Promise<unknown> | undefined;

  const dispatch = (kind: Kind, change: WatchEvent, isListed = false): void => {
    const forms = routes.map(({ filter }) => (filter === undefined ? 'resource' : filter.take(kind, change)));
    // The first resync will cover whatever a filter sees until then.
    const isSent = forms.some(Boolean) && (filters.length === 0 || latestResync !== undefined);
    if (!isSent && (isListed || options.record === undefined)) return;
    const whole = changeEvent(apiServer, kind, change);
    const event = isListed && change.type === 'DELETED' ? asReference(whole) : whole;
    options.record?.(event, isSent);
    if (!isSent) return;
    for (const [index, { outbox }] of routes.entries())
      if (forms[index]) outbox.add(laneOf(kind, change), forms[index] === 'reference' ? asReference(event) : event);
  };

  /** Sends what a list shows to have changed since the filters last heard of a kind, so that no resync is needed. */
  const compareLists = (kind: Kind): { onPage(page: Page): void; onEnd(): void } => {
    let missing = new Set<string>();
    return {
      onPage({ first, items }) {
        if (first) missing = new Set(filters.flatMap((filter) => [...filter.keys(kind)]));
        for (const object of items)
          dispatch(kind, { type: missing.delete(keyOf(object)) ? 'MODIFIED' : 'ADDED', object }, true);
      },
      onEnd() {
        for (const [namespace, name] of [...missing].map((key) => key.split('/')))
          dispatch(kind, { type: 'DELETED', object: { metadata: { name, ...(namespace && { namespace }) } } }, true);
      },
    };
  };

  /** Resolves once the watch knows where to start from, or has failed to and is retrying. */
  const watch = (kind: Kind): Promise<void> =>
    new Promise((started) => {
      let isSkipped = false;
      const lists = filters.length > 0 && kind !== 'ConfigMap' ? compareLists(kind) : undefined;
      const watching = listAndWatch(
        cluster,
        kind,
        {
          query: QUERIES[kind],
          changesOnly: true,
          onPage: lists && ((page) => lists.onPage(page)),
          onSync() {
            started();
            lists?.onEnd();
            // Changes may have been missed, and without a list to compare only a resync finds those.
            if (lists === undefined && latestResync !== undefined) resync();
          },
          onChange: (change) => (kind === 'ConfigMap' ? resync() : dispatch(kind, change)),
          onWatching: () => options.onWatch?.(kind, 'up'),
          onError(error) {
            started();
            const wasSkipped = isSkipped;
            isSkipped = isExtraKind(kind) && isRefusal(error);
            options.onWatch?.(kind, isSkipped ? 'skipped' : 'down');
            if (!isSkipped) log.warn({ kind }, `${messageOf(error)}; retrying`);
            else if (!wasSkipped) log.info({ kind }, `this kind is not watched: ${messageOf(error)}`);
          },
        },
        signal,
      );
      watches.set(kind, watching.finally(started));
    });

  const watchNewKinds = async (): Promise<void> => {
    const kinds = await options.kinds();
    for (const kind of kinds) if (!watches.has(kind)) options.onWatch?.(kind, 'down');
    for (const stage of [...(filters.length > 0 ? LISTED_FIRST : []), kinds])
      await Promise.all(stage.filter((kind) => kinds.includes(kind) && !watches.has(kind)).map(watch));
  };
  /** False where the filters may be left with old settings, by which they would drop what matters now. */
  const refresh = async (): Promise<boolean> => {
    try {
      await options.refresh?.();
    } catch (error) {
      if (filters.length === 0 || error instanceof InputError) return true;
      log.warn({}, `${messageOf(error)}; retrying`);
      return false;
    }
    return true;
  };
  const resyncs = new WorkQueue<undefined, boolean>({
    workers: 1,
    async run() {
      if (signal.aborted) return true;
      const isFresh = await refresh();
      await watchNewKinds();
      const event = resyncEvent();
      options.record?.(event, true);
      for (const route of routes) route.resync(event);
      if (!isFresh) resync('normal');
      return isFresh;
    },
    backOff: (isFresh, failures) =>
      isFresh ? undefined : pause(retrySeconds('failed', failures, options.resyncSeconds), signal),
  });
  const resync = (priority: Priority = 'urgent'): void => void (latestResync = resyncs.add('', undefined, priority));

  await watchNewKinds();
  resync();
  const timer = setInterval(resync, options.resyncSeconds * 1000);
  await aborted(signal);
  clearInterval(timer);
  await Promise.all([latestResync, ...watches.values()]);
  await Promise.all(routes.map((route) => route.drained()));
}

/** The events of one namespace are sent in their order. */
function laneOf(kind: Kind, { object }: WatchEvent): string {
  const { name = '', namespace } = object.metadata;
  return namespace ?? (kind === 'Namespace' ? name : `/${kind}`);
}
