import { InputError, messageOf, quote } from './errors.js';
import { IDENTITIES, type Identity } from './identity.js';
import {
  formatQuantity,
  MAX_INT64,
  ONE,
  parseQuantity,
  type Quantity,
  roundAsStored,
  suggestQuantity,
} from './quantity.js';
import { formatSelector, parseSelector, type Selector } from './selector.js';

/** What a container without memory settings of its own is given. */
export interface Defaults {
  readonly limit: Quantity;
  readonly request: Quantity;
}

export interface Settings extends Defaults {
  readonly namespaces: readonly string[];
  readonly namespaceSelector: Selector;
  readonly helmReleaseSelector: Selector | undefined;
  readonly exclude: readonly string[];
  readonly identity: Identity;
}

export type SettingName = keyof Settings;
/** Settings as they were typed. */
export type SettingValues = Readonly<Partial<Record<SettingName, string>>>;

export interface SettingDefinition {
  readonly name: SettingName;
  readonly flag: string;
  readonly variable: string;
  readonly fallback: string;
}

const define = (name: SettingName, flag: string, variable: string, fallback: string): SettingDefinition => ({
  name,
  flag,
  variable,
  fallback,
});

export const SETTINGS: Readonly<Record<SettingName, SettingDefinition>> = {
  limit: define('limit', '--limit', 'HEADROOM_MEMORY_LIMIT', '32Gi'),
  request: define('request', '--request', 'HEADROOM_MEMORY_REQUEST', '32Mi'),
  namespaces: define('namespaces', '--namespaces', 'HEADROOM_NAMESPACES', ''),
  namespaceSelector: define(
    'namespaceSelector',
    '--namespace-selector',
    'HEADROOM_NAMESPACE_SELECTOR',
    'headroom.dev/system=true',
  ),
  helmReleaseSelector: define('helmReleaseSelector', '--helmrelease-selector', 'HEADROOM_HELMRELEASE_SELECTOR', ''),
  exclude: define('exclude', '--exclude', 'HEADROOM_EXCLUDE', 'tenant-*'),
  identity: define('identity', '--identity', 'HEADROOM_IDENTITY', 'headroom'),
};

export const SETTINGS_CONFIG_MAP = { namespace: 'kube-system', name: 'headroom-settings' } as const;
export const SETTINGS_CONFIG_MAP_TITLE = `ConfigMap ${SETTINGS_CONFIG_MAP.namespace}/${SETTINGS_CONFIG_MAP.name}`;

/** Picks the settings out of an environment or the settings ConfigMap's data. */
export function valuesFromVariables(variables: Readonly<Record<string, string | undefined>>): SettingValues {
  const values: Partial<Record<SettingName, string>> = {};
  for (const { name, variable } of Object.values(SETTINGS)) {
    if (variables[variable] !== undefined) values[name] = variables[variable];
  }
  return values;
}

/** Throws an InputError that names the setting and the mend. */
export function parseSettings(values: SettingValues = {}): Settings {
  const settings = parseEach(values);
  if (isEnabled(settings) && settings.request > settings.limit) {
    throw new InputError(
      `${titleOf('request')} ${formatQuantity(settings.request)} is above ${titleOf('limit')} ` +
        `${formatQuantity(settings.limit)}; lower the request or raise the limit`,
    );
  }
  return settings;
}

/** Each setting alone, without the check of one against another. */
function parseEach(values: SettingValues): Settings {
  const read = <T>(name: SettingName, parse: (text: string) => T): T => {
    const text = values[name]?.trim() || SETTINGS[name].fallback;
    try {
      return parse(text);
    } catch (error) {
      throw new InputError(`${titleOf(name)} is ${quote(text)}: ${messageOf(error)}`);
    }
  };
  return {
    limit: read('limit', parseMemory),
    request: read('request', parseMemory),
    namespaces: read('namespaces', parsePatterns),
    namespaceSelector: read('namespaceSelector', parseSelector),
    helmReleaseSelector: read('helmReleaseSelector', (text) => (text === '' ? undefined : parseSelector(text))),
    exclude: read('exclude', parsePatterns),
    identity: read('identity', parseIdentity),
  };
}

function titleOf(name: SettingName): string {
  return `${SETTINGS[name].flag} (${SETTINGS[name].variable})`;
}

function parseMemory(text: string): Quantity {
  const value = parseQuantity(text);
  const suggestion = suggestQuantity(text);
  const mend = suggestion === undefined ? 'write it like 32Gi or 512Mi' : `did you mean ${suggestion}?`;
  // Kubernetes reads a bare "Gi" as zero, which here would switch Headroom off.
  if (value === undefined || !/^[+-]?\.?\d/.test(text)) throw new InputError(`not a Kubernetes quantity; ${mend}`);
  if (value < 0n) throw new InputError(`memory cannot be negative; ${mend}`);
  if (value > MAX_INT64) throw new InputError(`more than Kubernetes can count; ${mend}`);
  if (value > 0n && /[mun]$/.test(text) && (value % ONE !== 0n || value < 1024n * ONE)) {
    throw new InputError(
      `that is ${Number(value) / Number(ONE)} bytes, since "${text.slice(-1)}" is a fraction of a byte; ${mend}`,
    );
  }
  if (value > 0n && value < ONE) throw new InputError(`less than a byte; ${mend}`);
  return roundAsStored(value);
}

function parsePatterns(text: string): string[] {
  const patterns = text
    .split(',')
    .map((pattern) => pattern.trim())
    .filter((pattern) => pattern !== '');
  const bad = patterns.find((pattern) => !/^[a-z0-9*?-]+$/.test(pattern));
  if (bad !== undefined) {
    throw new InputError(
      `${quote(bad)} can match no namespace; use lower-case names, with * and ?, separated by commas`,
    );
  }
  return patterns;
}

function parseIdentity(text: string): Identity {
  if (text === 'headroom' || text === 'cozystack') return IDENTITIES[text];
  throw new InputError('use headroom or cozystack');
}

export function isEnabled(defaults: Defaults): boolean {
  return defaults.limit > 0n;
}

/** One spelling for each value, so that settings compare by meaning. */
export function formatSettings(settings: Settings): Readonly<Record<SettingName, string>> {
  const list = (patterns: readonly string[]): string => [...new Set(patterns)].sort().join(',');
  return {
    limit: formatQuantity(settings.limit),
    request: formatQuantity(settings.request),
    namespaces: list(settings.namespaces),
    namespaceSelector: formatSelector(settings.namespaceSelector),
    helmReleaseSelector: formatSelector(settings.helmReleaseSelector ?? []),
    exclude: list(settings.exclude),
    identity: settings.identity.name,
  };
}

/** A sentence for each flag that disagrees with the cluster's own settings. */
export function conflictingFlags(flags: SettingValues, stored: Settings): string[] {
  const given = formatSettings(parseEach(flags));
  const actual = formatSettings(stored);
  return Object.values(SETTINGS)
    .filter(({ name }) => flags[name] !== undefined && given[name] !== actual[name])
    .map(({ name, flag, variable }) => `${flag} ${quote(given[name])} differs from ${variable}=${quote(actual[name])}`);
}
