import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './api-error.js';
import type { Cluster, KubeObject, Page, Query, WatchEvent } from './cluster.js';
import type { Kind } from '../core/kube/kinds.js';

export interface WatchHandlers {
  readonly query?: Query;
  /** Set when only changes matter: the existing objects are then not read, and `onSync` gets none. */
  readonly changesOnly?: boolean;
  /** With `changesOnly`: the existing objects are read after all, and pass through here without being kept. */
  readonly onPage?: ((page: Page) => void) | undefined;
  /** For a copy that must not drift: it is listed anew this often, and after a failed or silent stream. */
  readonly relistSeconds?: number;
  /** The full state: at the start, and whenever changes may have been missed. */
  onSync(objects: readonly KubeObject[]): void;
  /** The watch waits for this. */
  onChange(event: WatchEvent): void | Promise<void>;
  onError(error: unknown): void;
  /** The server has accepted a watch, or has no such API. Until an `onError`, nothing is being missed. */
  onWatching?(): void;
}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** A stream that lasted this long was healthy, and is reopened without a pause. */
const HEALTHY_STREAM_MS = 5000;

/** Lists, then watches until aborted: through cut connections, expired versions and an API that is installed later. */
export async function listAndWatch(
  cluster: Cluster,
  kind: Kind,
  handlers: WatchHandlers,
  signal: AbortSignal,
): Promise<void> {
  const { query = {}, changesOnly, relistSeconds = Infinity } = handlers;
  let version: string | undefined;
  let listedAt = 0;
  let knownAbsent = false;
  let hasHeard = true;
  let setbacks = 0;
  // One signal usually ends many watches.
  setMaxListeners(0, signal);

  const sync = async (): Promise<void> => {
    const listed = await listForWatch(cluster, kind, handlers);
    [version, listedAt] = [listed.version, Date.now()];
    if (version !== undefined || !knownAbsent) handlers.onSync(listed.objects);
    knownAbsent = version === undefined;
    if (knownAbsent) handlers.onWatching?.();
  };
  /** After etcd is restored from a backup our version lies in the future, and a watch from there is silent for good. */
  const isAhead = async (): Promise<boolean> =>
    Number((await listForWatch(cluster, kind, { ...handlers, onPage: undefined })).version) < Number(version);

  const mustSync = async (): Promise<boolean> => {
    // A healthy stream has a bookmark every minute, so a silent one is suspect.
    const isOld = relistSeconds < Infinity && (!hasHeard || Date.now() - listedAt >= relistSeconds * 1000);
    return version === undefined || isOld || (changesOnly === true && !hasHeard && (await isAhead()));
  };
  const follow = async (from: string): Promise<void> => {
    let isOpen = false;
    for await (const event of cluster.watch(kind, query, from, signal)) {
      if (event.type !== 'BOOKMARK') await handlers.onChange(event);
      if (isOpen) [hasHeard, setbacks] = [true, 0];
      else handlers.onWatching?.();
      [version, isOpen] = [event.object.metadata.resourceVersion, true];
    }
  };

  for (; !signal.aborted; setbacks++) {
    const started = Date.now();
    try {
      if (await mustSync()) await sync();
      hasHeard = false;
      if (version !== undefined) await follow(version);
    } catch (error) {
      // 504 is a version from the future, where the server notices that.
      if (version !== undefined && [404, 410, 504].some((code) => hasCode(error, code))) version = undefined;
      else if (!signal.aborted) handlers.onError(error);
      hasHeard = false;
    }
    if (Date.now() - started > HEALTHY_STREAM_MS) setbacks = 0;
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** setbacks, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
    await sleep(pause, undefined, { signal }).catch(() => undefined);
  }
}

async function listForWatch(
  cluster: Cluster,
  kind: Kind,
  { query, changesOnly, onPage }: WatchHandlers,
): Promise<{ objects: KubeObject[]; version: string | undefined }> {
  let objects: KubeObject[] = [];
  let version: string | undefined;
  const isShort = changesOnly && onPage === undefined;
  for await (const page of cluster.list(kind, isShort ? { ...query, firstPageSize: 1 } : query)) {
    version = page.resourceVersion;
    if (isShort) break;
    if (onPage !== undefined) onPage(page);
    else objects = page.first ? [...page.items] : objects.concat(page.items);
  }
  return { objects, version };
}
