import { Pipeline } from '../../shared/reconcile/pipeline.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import { dryRunCluster } from '../../shared/cluster/dry-run.js';
import { createContext } from '../../shared/reconcile/context.js';
import type { Log } from '../../shared/telemetry/log.js';
import type { Reconciler } from '../../shared/reconcile/reconciler.js';
import type { Outcome } from '../../shared/reconcile/outcome.js';
import { fixedSettings, type SettingsSource } from '../../shared/reconcile/settings-source.js';
import type { SettingFlags } from './options.js';
import { withProgress } from '../output/progress.js';
import { settingsForReading, settingsForWriting } from './session.js';

/** Where a pass runs, and under which settings. */
export interface PassTarget {
  readonly cluster: Cluster;
  readonly settings: SettingsSource;
}

export async function passTargetFor(
  cluster: Cluster,
  flags: SettingFlags & { readonly dryRun?: boolean },
): Promise<PassTarget> {
  if (!flags.dryRun) return { cluster, settings: await settingsForWriting(cluster, flags) };
  const settings = fixedSettings(await settingsForReading(cluster, flags));
  return { cluster: await dryRunCluster(cluster), settings };
}

/** Runs functions over the whole cluster, as a resync does. */
export function runPass(
  title: string,
  { cluster, settings }: PassTarget,
  functions: readonly Reconciler[],
  log: Log,
): Promise<Outcome> {
  const pipeline = new Pipeline(createContext(cluster, settings, log), functions);
  return withProgress(title, 'namespaces', (progress) => pipeline.resync(progress));
}
