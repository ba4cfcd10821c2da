import { ApiCluster } from '../shared/cluster/api-cluster.js';
import type { Cluster } from '../shared/cluster/cluster.js';
import { type ClusterFlags, locateKubeconfig } from '../shared/cluster/kubeconfig.js';
import type { TransportOptions } from '../shared/cluster/transport.js';
import { hasCode } from '../shared/cluster/api-error.js';
import { InputError, messageOf } from '../shared/core/errors.js';
import {
  conflictingFlags,
  parseSettings,
  type Settings,
  SETTINGS_CONFIG_MAP_TITLE,
  valuesFromVariables,
} from '../shared/core/settings.js';
import { clusterSettings, readStoredSettings, type SettingsSource } from '../shared/runtime/settings-source.js';
import { settingFlags, type SettingFlags } from './options.js';
import { tell } from './output/terminal.js';

/** From flags and variables alone. */
export function ownSettings(flags: SettingFlags): Settings {
  return parseSettings({ ...valuesFromVariables(process.env), ...settingFlags(flags) });
}

/** Checks the settings and the kubeconfig, in that order, and closes the connections afterwards. */
export async function withCluster<T>(
  flags: ClusterFlags & SettingFlags,
  work: (cluster: ApiCluster) => Promise<T>,
  options?: TransportOptions,
): Promise<T> {
  ownSettings(flags);
  const cluster = new ApiCluster(locateKubeconfig(flags, process.env), options);
  try {
    await cluster.connect();
    return await work(cluster);
  } finally {
    cluster.close();
  }
}

/** For a command that writes: the cluster's settings win, and a flag that differs from them is refused. */
export async function settingsForWriting(cluster: Cluster, flags: SettingFlags): Promise<SettingsSource> {
  const own = ownSettings(flags);
  const source = clusterSettings(cluster, own);
  const settings = await source.read();
  const conflicts = settings === own ? [] : conflictingFlags(settingFlags(flags), settings);
  if (conflicts.length === 0) return source;
  throw new InputError(
    `${conflicts.join('; ')} in the ${SETTINGS_CONFIG_MAP_TITLE}. ` +
      'Leave the flag out, or change the setting there (with helm upgrade, if the chart wrote it).',
  );
}

/** For a command that only reads: a flag is a what-if on top of the cluster's settings, which it can do without. */
export async function settingsForReading(cluster: Cluster, flags: SettingFlags): Promise<Settings> {
  const stored = await readStoredSettings(cluster).catch((error: unknown) => {
    // Without an answer, or without credentials, nothing else can be read either.
    if (hasCode(error, 0) || hasCode(error, 401)) throw error;
    tell(`warning: ${messageOf(error)}. Going on with flags and variables.`);
  });
  if (stored === undefined) return ownSettings(flags);
  const given = settingFlags(flags);
  for (const conflict of conflictingFlags(given, stored.settings))
    tell(`What if: ${conflict} in the ${SETTINGS_CONFIG_MAP_TITLE}.`);
  return parseSettings({ ...stored.values, ...given });
}
