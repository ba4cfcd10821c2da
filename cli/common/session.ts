import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import { type ClusterFlags, locateKubeconfig } from '../../shared/cluster/credentials/kubeconfig.js';
import type { TransportOptions } from '../../shared/cluster/transport.js';
import { hasCode } from '../../shared/cluster/api-error.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import {
  conflictingFlags,
  parseEach,
  parseSettings,
  type Settings,
  SETTINGS_CONFIG_MAP_TITLE,
  type SettingValues,
  valuesFromVariables,
} from '../../shared/core/settings/settings.js';
import {
  clusterSettings,
  readStoredSettings,
  type SettingsSource,
  type StoredSettings,
} from '../../shared/reconcile/settings-source.js';
import { min } from '../../shared/core/kube/quantity.js';
import { type Log, SILENT } from '../../shared/telemetry/log.js';
import { observeRequests } from '../../shared/server/requests.js';
import { type LogFlags, settingFlags, type SettingFlags } from './options.js';
import { tell } from '../output/terminal.js';

function ownValues(flags: SettingFlags): SettingValues {
  return { ...valuesFromVariables(process.env), ...settingFlags(flags) };
}

/** From flags and variables alone. */
export function ownSettings(flags: SettingFlags): Settings {
  return parseSettings(ownValues(flags));
}

/** Each setting alone: whether a limit fits the request is known only once the cluster's settings are. */
export function checkSpelling(flags: SettingFlags): void {
  parseEach(ownValues(flags));
}

/** A command that prints its results logs only when it is asked to, and then on stderr. */
async function commandLog({ logLevel = process.env.HEADROOM_LOG_LEVEL }: LogFlags): Promise<Log> {
  return logLevel
    ? (await import('../../shared/telemetry/json-log.js')).createJsonLog(logLevel, process.stderr)
    : SILENT;
}

/** Checks the settings and the kubeconfig, in that order, and closes the connections afterwards. */
export async function withCluster<T>(
  flags: ClusterFlags & SettingFlags & LogFlags,
  work: (cluster: ApiCluster, log: Log) => Promise<T>,
  options?: TransportOptions,
): Promise<T> {
  checkSpelling(flags);
  const log = await commandLog(flags);
  const onWarning = (warning: string): void => tell(`warning: the API server says: ${warning}`);
  const cluster = new ApiCluster(
    locateKubeconfig(flags, process.env),
    options ?? { ...observeRequests(log), onWarning },
  );
  try {
    await cluster.connect();
    return await work(cluster, log);
  } finally {
    cluster.close();
  }
}

/** For a command that writes: the cluster's settings win, and a flag that differs from them is refused. */
export async function settingsForWriting(cluster: Cluster, flags: SettingFlags): Promise<SettingsSource> {
  const stored = await readStoredSettings(cluster);
  if (stored === undefined) return clusterSettings(cluster, ownSettings(flags));
  const conflicts = conflictingFlags(settingFlags(flags), stored.settings);
  if (conflicts.length === 0) return clusterSettings(cluster, fallbackFor(flags, stored), stored.settings);
  throw new InputError(
    `${conflicts.join('; ')} in the ${SETTINGS_CONFIG_MAP_TITLE}. ` +
      'Leave the flag out, or change the setting there (with helm upgrade, if the chart wrote it).',
  );
}

/** What a process goes by if the ConfigMap is deleted under it. Its own limit may fit only the ConfigMap's request. */
function fallbackFor(flags: SettingFlags, stored: StoredSettings): Settings {
  const own = parseEach(ownValues(flags));
  return own.request > own.limit ? { ...own, request: min(stored.settings.request, own.limit) } : own;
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
  return { ...parseSettings({ ...stored.values, ...given }), unknownKeys: stored.settings.unknownKeys };
}
