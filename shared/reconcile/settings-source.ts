import type { Cluster, KubeObject } from '../cluster/cluster.js';
import { parseObject } from '../cluster/read.js';
import { InputError, messageOf } from '../core/base/errors.js';
import { configMapSchema } from '../core/kube/objects.js';
import {
  parseSettings,
  type Settings,
  SETTINGS_CONFIG_MAP,
  SETTINGS_CONFIG_MAP_TITLE,
  type SettingValues,
  unknownKeysIn,
  valuesFromVariables,
} from '../core/settings/settings.js';

export interface SettingsSource {
  /** Good enough to drop a harmless event, never to write. */
  readonly last: Settings;
  /** What applies where the cluster has no settings. */
  readonly own: Settings;
  read(): Promise<Settings>;
}

export interface StoredSettings {
  readonly values: SettingValues;
  readonly settings: Settings;
}

/** Selects the settings ConfigMap by name, which is what lets RBAC confine a watch to it. */
export const SETTINGS_QUERY = {
  namespace: SETTINGS_CONFIG_MAP.namespace,
  fields: { 'metadata.name': SETTINGS_CONFIG_MAP.name },
};

/** Undefined where the ConfigMap does not exist. Throws where it is unreadable or invalid. */
export async function readStoredSettings(cluster: Cluster): Promise<StoredSettings | undefined> {
  const object = await cluster.get('ConfigMap', SETTINGS_CONFIG_MAP);
  return object && storedSettingsIn(object);
}

export function storedSettingsIn(object: KubeObject): StoredSettings {
  try {
    const { data } = parseObject('ConfigMap', configMapSchema, object);
    const values = valuesFromVariables(data);
    return { values, settings: { ...parseSettings(values), unknownKeys: unknownKeysIn(data) } };
  } catch (error) {
    throw new InputError(`the ${SETTINGS_CONFIG_MAP_TITLE} is invalid: ${messageOf(error)}`);
  }
}

/** The cluster's settings where it has any, else this process's own. `last` is used until the first read. */
export function clusterSettings(cluster: Cluster, own: Settings, last = own): SettingsSource {
  const source = {
    last,
    own,
    read: async (): Promise<Settings> => (source.last = (await readStoredSettings(cluster))?.settings ?? own),
  };
  return source;
}

/** For a what-if, or a dry run. */
export function fixedSettings(settings: Settings): SettingsSource {
  return { last: settings, own: settings, read: () => Promise.resolve(settings) };
}
