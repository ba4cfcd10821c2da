import { Pipeline } from '../functions/pipeline.js';
import type { Cluster } from '../shared/cluster/cluster.js';
import { rehearsalOf } from '../shared/cluster/rehearsal.js';
import { createContext } from '../shared/runtime/context.js';
import { SILENT } from '../shared/runtime/log.js';
import type { NamespaceFunction } from '../shared/runtime/namespace-function.js';
import type { Outcome } from '../shared/runtime/outcome.js';
import { fixedSettings, type SettingsSource } from '../shared/runtime/settings-source.js';
import type { SettingFlags } from './options.js';
import { withProgress } from './output/progress.js';
import { settingsForReading, settingsForWriting } from './session.js';

/** Where a pass runs, and under which settings. */
export interface Stage {
  readonly cluster: Cluster;
  readonly settings: SettingsSource;
}

export async function stageFor(cluster: Cluster, flags: SettingFlags & { readonly dryRun?: boolean }): Promise<Stage> {
  if (!flags.dryRun) return { cluster, settings: await settingsForWriting(cluster, flags) };
  const settings = fixedSettings(await settingsForReading(cluster, flags));
  return { cluster: await rehearsalOf(cluster), settings };
}

/** Runs functions over the whole cluster, as a resync does. */
export function runPass(
  title: string,
  { cluster, settings }: Stage,
  functions: readonly NamespaceFunction[],
): Promise<Outcome> {
  const pipeline = new Pipeline(createContext(cluster, settings, SILENT), functions);
  return withProgress(title, 'namespaces', (progress) => pipeline.resync(progress));
}
