import { InputError, messageOf, quote } from '../base/errors.js';
import { IDENTITIES, type Identity } from '../kube/identity.js';
import { matchesGlob } from '../base/glob.js';
import { formatQuantity } from '../kube/quantity.js';
import { formatSelector, parseSelector, type Selector } from '../kube/selector.js';
import {
  type AckEntry,
  formatNamespaceLimit,
  formatRequestEntry,
  type NamespaceLimit,
  parseAckEntries,
  parseMemory,
  parseNamespaceLimits,
  parsePatterns,
  parseRequestEntries,
  type RequestEntry,
  UNSAFE_TALOS,
} from './values.js';
import { nearest } from '../base/text.js';
import type { Defaults } from '../kube/defaults.js';

export interface Settings extends Defaults {
  readonly namespaces: readonly string[];
  readonly namespaceSelector: Selector;
  readonly helmReleaseSelector: Selector | undefined;
  readonly exclude: readonly string[];
  readonly identity: Identity;
  /** Whether to ask the server, by dry runs, what it makes of a pod with the default, where this account may. */
  readonly probe: boolean;
  /** The first match wins. */
  readonly namespaceLimits: readonly NamespaceLimit[];
  /** A targeted namespace that matches none of these is only observed. */
  readonly enforce: readonly string[];
  readonly acknowledge: readonly AckEntry[];
  readonly requests: readonly RequestEntry[];
  /** Keys of the settings ConfigMap that look like settings and are none. With any, what was meant is unknown. */
  readonly unknownKeys?: readonly string[];
}

export type SettingName = Exclude<keyof Settings, 'unknownKeys'>;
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
  probe: define('probe', '--probe', 'HEADROOM_PROBE', 'true'),
  namespaceLimits: define('namespaceLimits', '--namespace-limits', 'HEADROOM_NAMESPACE_LIMITS', ''),
  enforce: define('enforce', '--enforce', 'HEADROOM_ENFORCE', '*'),
  acknowledge: define('acknowledge', '--acknowledge', 'HEADROOM_ACKNOWLEDGE', ''),
  requests: define('requests', '--requests', 'HEADROOM_REQUESTS', ''),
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

/** What configures one process. A ConfigMap that serves as an environment may hold these too. */
const PROCESS_VARIABLE =
  /^HEADROOM_(FUNCTION|HOST|LOG_LEVEL|TLS_CERT|TLS_KEY|WEBHOOK_CONFIGURATION|OVERRIDES|\w+_PERCENT)$/;
const VARIABLES = Object.values(SETTINGS).map(({ variable }) => variable);

export function unknownKeysIn(data: Readonly<Record<string, string>>): string[] {
  return Object.keys(data).filter(
    (key) => /^headroom[_.-]/i.test(key) && !VARIABLES.includes(key) && !PROCESS_VARIABLE.test(key),
  );
}

export function describeUnknownKey(key: string): string {
  return (
    `the ${SETTINGS_CONFIG_MAP_TITLE} has the unknown key ${key}; did you mean ${nearest(key, VARIABLES)}? ` +
    'Until it is fixed no default is created, changed or retired, but a blocker still withdraws one'
  );
}

/** Throws an InputError that names the setting and the fix. */
export function parseSettings(values: SettingValues = {}): Settings {
  const settings = parseEach(values);
  if (isEnabled(settings) && settings.request > settings.limit) {
    throw new InputError(
      `${titleOf('request')} ${formatQuantity(settings.request)} is above ${titleOf('limit')} ` +
        `${formatQuantity(settings.limit)}; lower the request or raise the limit`,
    );
  }
  const unfit = settings.namespaceLimits.find(({ limit, request = settings.request }) => request > limit);
  if (unfit !== undefined) {
    throw new InputError(
      `in the entry ${quote(formatNamespaceLimit(unfit))} of ${titleOf('namespaceLimits')}, the request ` +
        `${formatQuantity(unfit.request ?? settings.request)} is above the limit; give the entry a lower request or a higher limit`,
    );
  }
  return settings;
}

/** Each setting alone, without the check of one against another. */
export function parseEach(values: SettingValues): Settings {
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
    probe: read('probe', parseSwitch),
    namespaceLimits: read('namespaceLimits', parseNamespaceLimits),
    enforce: read('enforce', parsePatterns),
    acknowledge: read('acknowledge', parseAckEntries),
    requests: read('requests', parseRequestEntries),
  };
}

function titleOf(name: SettingName): string {
  return `${SETTINGS[name].flag} (${SETTINGS[name].variable})`;
}

function parseSwitch(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  throw new InputError('use true or false');
}

function parseIdentity(text: string): Identity {
  if (text === 'headroom' || text === 'cozystack') return IDENTITIES[text];
  throw new InputError('use headroom or cozystack');
}

export function isEnabled(defaults: Defaults): boolean {
  return defaults.limit > 0n;
}

/** Not quite the opposite of `isEnabled`: beside an unknown key, a limit of 0 cannot be trusted, like any other setting. */
export function isDisabled(settings: Settings): boolean {
  return !isEnabled(settings) && !settings.unknownKeys?.length;
}

export function namespaceLimitFor(settings: Settings, namespace: string): NamespaceLimit | undefined {
  return isEnabled(settings)
    ? settings.namespaceLimits.find(({ pattern }) => matchesGlob(pattern, namespace))
    : undefined;
}

/** The settings with that namespace's own limit and request. */
export function settingsIn(settings: Settings, namespace: string): Settings {
  const own = namespaceLimitFor(settings, namespace);
  return own === undefined ? settings : { ...settings, limit: own.limit, request: own.request ?? settings.request };
}

export function isEnforced({ enforce }: Settings, namespace: string): boolean {
  return enforce.some((pattern) => matchesGlob(pattern, namespace));
}

export function acceptsUnsafeTalos({ acknowledge }: Settings): boolean {
  return acknowledge.some(({ text }) => text === UNSAFE_TALOS);
}

type OptionalName = 'probe' | 'namespaceLimits' | 'enforce' | 'acknowledge' | 'requests';

/** One spelling for each value, so that settings compare by meaning. An optional one is absent at its default. */
export function formatSettings(
  settings: Settings,
): Readonly<Record<Exclude<SettingName, OptionalName>, string> & Partial<Record<OptionalName, string>>> {
  const list = (patterns: readonly string[]): string => [...new Set(patterns)].sort().join(',');
  const optional: [OptionalName, string][] = [
    ['probe', String(settings.probe)],
    ['namespaceLimits', settings.namespaceLimits.map(formatNamespaceLimit).join(',')],
    ['enforce', list(settings.enforce) || ','],
    ['acknowledge', list(settings.acknowledge.map(({ text }) => text))],
    ['requests', list(settings.requests.map(formatRequestEntry))],
  ];
  return {
    limit: formatQuantity(settings.limit),
    request: formatQuantity(settings.request),
    namespaces: list(settings.namespaces),
    namespaceSelector: formatSelector(settings.namespaceSelector),
    helmReleaseSelector: formatSelector(settings.helmReleaseSelector ?? []),
    exclude: list(settings.exclude),
    identity: settings.identity.name,
    ...Object.fromEntries(optional.filter(([name, text]) => text !== SETTINGS[name].fallback)),
  };
}

/** A sentence for each flag that disagrees with the cluster's own settings. */
export function conflictingFlags(flags: SettingValues, stored: Settings): string[] {
  const given = formatSettings(parseEach(flags));
  const actual = formatSettings(stored);
  return Object.values(SETTINGS)
    .filter(({ name }) => flags[name] !== undefined && given[name] !== actual[name])
    .map(
      ({ name, flag, variable, fallback }) =>
        `${flag} ${quote(given[name] ?? fallback)} differs from ${variable}=${quote(actual[name] ?? fallback)}`,
    );
}
