import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.js';
import { readInstalls } from '../cluster/read.js';
import { formatSelector } from '../core/selector.js';
import type { Settings } from '../core/settings.js';
import type { Installs } from '../core/targets.js';
import { Coalescer } from './coalescer.js';
import type { Log } from './log.js';
import type { SettingsSource } from './settings-source.js';

/** Everything impure that a function needs. */
export interface Context {
  readonly cluster: Cluster;
  readonly settings: SettingsSource;
  readonly log: Log;
  /** A fresh read, which callers that ask at the same time share. */
  readInstalls(settings: Settings): Promise<Installs>;
  newId(): string;
  now(): Date;
  /** Waits between half of this time and all of it. The jitter keeps replicas from moving in step. */
  pause(milliseconds: number): Promise<void>;
}

export function createContext(cluster: Cluster, settings: SettingsSource, log: Log): Context {
  const installs = new Coalescer<Installs>();
  return {
    cluster,
    settings,
    log,
    readInstalls: ({ helmReleaseSelector }) =>
      installs.run(formatSelector(helmReleaseSelector ?? []), () => readInstalls(cluster, helmReleaseSelector)),
    newId: randomUUID,
    now: () => new Date(),
    pause: (milliseconds) => sleep((milliseconds * (1 + Math.random())) / 2),
  };
}

/** Waits before another attempt, longer each time. */
export function backOff(context: Context, attempt: number): Promise<void> {
  return context.pause(8 * 2 ** attempt);
}
