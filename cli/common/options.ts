import { type Command, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import type { ClusterFlags } from '../../shared/cluster/credentials/kubeconfig.js';
import { type SettingName, SETTINGS, type SettingValues } from '../../shared/core/settings/settings.js';

export interface SettingFlags {
  readonly limit?: string;
  readonly systemNamespaceMemoryLimit?: string;
  readonly request?: string;
  readonly systemNamespaceMemoryRequest?: string;
  readonly namespaces?: string;
  readonly namespaceSelector?: string;
  readonly helmreleaseSelector?: string;
  readonly exclude?: string;
  readonly identity?: string;
  readonly probe?: boolean;
  readonly namespaceLimits?: string;
  readonly enforce?: string;
  readonly acknowledge?: string;
  readonly requests?: string;
}

export interface LogFlags {
  readonly logLevel?: string | undefined;
}

export interface CommonFlags extends ClusterFlags, SettingFlags, LogFlags {
  readonly output: string;
}

const SETTING_HELP: Readonly<Record<SettingName, readonly [argument: string, meaning: string]>> = {
  limit: ['quantity', 'the default memory limit; 0 disables'],
  request: ['quantity', 'the default memory request'],
  namespaces: ['globs', 'target these namespaces, comma-separated'],
  namespaceSelector: ['selector', 'target namespaces with these labels'],
  helmReleaseSelector: ['selector', 'target where these HelmReleases install'],
  exclude: ['globs', 'never target these namespaces'],
  identity: ['name', 'act as headroom or as cozystack'],
  probe: ['', 'ask the server, by dry-run pod creates, what policies make of the default'],
  namespaceLimits: ['pairs', 'other limits for some namespaces, such as rook-ceph=128Gi,cozy-*=64Gi/64Mi'],
  enforce: ['globs', 'give defaults only here, and observe the other targets; a lone comma is none'],
  acknowledge: ['entries', 'tokens of holds, lowerings such as 32Gi:16Gi, and UnsafeTalos'],
  requests: ['entries', 'requests to raise, such as kube-system/DaemonSet/cilium/agent=480Mi'],
};

/** kubectl would take the last of two, and act on one cluster where two were meant. */
function oneContext(): Option {
  return new Option('--context <name>', 'as for kubectl').argParser((name, earlier: string | undefined) => {
    if (earlier === undefined || earlier === name) return name;
    throw new InvalidArgumentError('Only "headroom status" takes several contexts. Run this once for each.');
  });
}

/** `-o`, the cluster's flags and the settings. The first format is the default. */
export function addCommonOptions(
  command: Command,
  formats: readonly string[] = ['table', 'json'],
  context = oneContext(),
): Command {
  command
    .addOption(new Option('-o, --output <format>', 'how to print the result').choices(formats).default(formats[0]))
    .option('--log-level <level>', 'debug, info, warn, error or silent (HEADROOM_LOG_LEVEL)')
    .optionsGroup('Cluster:')
    .option('--kubeconfig <file>', 'as for kubectl (KUBECONFIG)')
    .addOption(context)
    .optionsGroup('Settings (the ConfigMap kube-system/headroom-settings wins where it exists):');
  for (const { name, flag, variable, fallback } of Object.values(SETTINGS)) {
    const [argument, meaning] = SETTING_HELP[name];
    command.option(
      argument === '' ? flag : `${flag} <${argument}>`,
      `${meaning} (${variable}${fallback === '' ? '' : `, default ${fallback}`})`,
    );
  }
  command.option('--no-probe', 'make no dry runs');
  // The names that Cozystack's operator uses.
  for (const name of ['limit', 'request']) {
    command.addOption(new Option(`--system-namespace-memory-${name} <quantity>`).conflicts(name).hideHelp());
  }
  return command;
}

/** The settings that were given as flags, and no others. */
export function settingFlags(flags: SettingFlags): SettingValues {
  const values: Record<SettingName, string | undefined> = {
    limit: flags.limit ?? flags.systemNamespaceMemoryLimit,
    request: flags.request ?? flags.systemNamespaceMemoryRequest,
    namespaces: flags.namespaces,
    namespaceSelector: flags.namespaceSelector,
    helmReleaseSelector: flags.helmreleaseSelector,
    exclude: flags.exclude,
    identity: flags.identity,
    probe: flags.probe?.toString(),
    namespaceLimits: flags.namespaceLimits,
    enforce: flags.enforce,
    acknowledge: flags.acknowledge,
    requests: flags.requests,
  };
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
}

/** Help text from command lines and what each does. */
export function examples(lines: Readonly<Record<string, string>>): string {
  return `\nExamples:\n${Object.entries(lines)
    .map(([line, meaning]) => `  # ${meaning}\n  ${line}`)
    .join('\n')}`;
}

/** The parser of a flag that may be given more than once. */
export function repeatable(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function parseSeconds(text: string): number {
  const seconds = Number(text.replace(/s$/, ''));
  if (seconds > 0 && seconds <= 86_400) return seconds;
  throw new InvalidArgumentError('Use a number of seconds, up to a day.');
}

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** A duration back from now, or a time. Gives milliseconds since the epoch. */
export function parseSince(text: string): number {
  const parts = /^(\d{1,6}[smhd])+$/.test(text) ? [...text.matchAll(/(\d+)(\w)/g)] : [];
  const seconds = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0);
  if (seconds > 0) return Math.max(0, Date.now() - seconds * 1000);
  // A time without its zone would mean something else on each machine.
  const day = /^(.{10})(?:T.+(?:Z|[+-]\d\d:\d\d))?$/.exec(text)?.[1];
  if (z.iso.date().safeParse(day).success && Date.parse(text) >= 0) return Date.parse(text);
  throw new InvalidArgumentError('Use a duration such as 90m, 24h or 7d, or a time such as 2026-01-31T08:00:00Z.');
}
