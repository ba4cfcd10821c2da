import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './api-error.js';
import type { Cluster, KubeObject, Query, WatchEvent } from './cluster.js';
import type { Kind } from './kinds.js';

export interface Follower {
  readonly query?: Query;
  /** Set when only changes matter: the existing objects are then not read, and `onSync` gets none. */
  readonly changesOnly?: boolean;
  /** The full state: at the start, and whenever changes may have been missed. */
  onSync(objects: readonly KubeObject[]): void;
  /** The watch waits for this. */
  onChange(event: WatchEvent): void | Promise<void>;
  onError(error: unknown): void;
}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** A stream that lasted this long was healthy, and is reopened without a pause. */
const HEALTHY_STREAM_MS = 5000;

/** Lists, then watches until aborted: through cut connections, expired versions and an API that is installed later. */
export async function follow(cluster: Cluster, kind: Kind, follower: Follower, signal: AbortSignal): Promise<void> {
  let version: string | undefined;
  let knownAbsent = false;
  // One signal usually ends many watches.
  setMaxListeners(0, signal);
  for (let setbacks = 0; !signal.aborted; setbacks++) {
    const started = Date.now();
    try {
      if (version === undefined) {
        const listed = await listForWatch(cluster, kind, follower);
        version = listed.version;
        if (version !== undefined || !knownAbsent) follower.onSync(listed.objects);
        knownAbsent = version === undefined;
      }
      for await (const event of version === undefined
        ? []
        : cluster.watch(kind, follower.query ?? {}, version, signal)) {
        if (event.type !== 'BOOKMARK') await follower.onChange(event);
        version = event.object.metadata.resourceVersion;
        setbacks = 0;
      }
    } catch (error) {
      // 504 is a version from the future, as after etcd was restored from a backup.
      const mustList = version !== undefined && [404, 410, 504].some((code) => hasCode(error, code));
      if (mustList) version = undefined;
      else if (!signal.aborted) follower.onError(error);
    }
    if (Date.now() - started > HEALTHY_STREAM_MS) setbacks = 0;
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** setbacks, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
    await sleep(pause, undefined, { signal }).catch(() => undefined);
  }
}

async function listForWatch(
  cluster: Cluster,
  kind: Kind,
  { query, changesOnly }: Follower,
): Promise<{ objects: KubeObject[]; version: string | undefined }> {
  let objects: KubeObject[] = [];
  let version: string | undefined;
  for await (const page of cluster.list(kind, changesOnly ? { ...query, firstPageSize: 1 } : query)) {
    version = page.resourceVersion;
    if (changesOnly) break;
    objects = page.first ? [...page.items] : objects.concat(page.items);
  }
  return { objects, version };
}
