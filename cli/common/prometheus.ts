import type { Command } from 'commander';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { InputError, messageOf, type ReadError } from '../../shared/core/base/errors.js';
import type { History } from '../../shared/core/size/history.js';
import { discoverServers } from '../../shared/prometheus/discover.js';
import { readHistory } from '../../shared/prometheus/history.js';
import { parseMatchers } from '../../shared/prometheus/promql.js';
import { DAY_MS, type Period } from '../../shared/prometheus/reader.js';
import { Prometheus } from '../../shared/prometheus/server.js';
import { repeatable } from './options.js';
import { withProgress } from '../output/progress.js';
import { tell } from '../output/terminal.js';

export interface PrometheusFlags {
  readonly prometheus?: readonly string[];
  readonly prometheusSelector?: string;
  readonly prometheusHeader?: readonly string[];
}

export const HISTORY_DAYS = 14;
const LONGEST_DAYS = 400;

/** The values are checked later, since commander would quote a bad one, credential and all. */
export function addPrometheusOptions(command: Command): Command {
  return command
    .option(
      '--prometheus <url>',
      'read history from this URL, or from NAMESPACE/SERVICE:PORT[/PATH]; repeatable (HEADROOM_PROMETHEUS)',
      repeatable,
    )
    .option('--prometheus-selector <matchers>', 'only these series of a shared store, such as cluster="production"')
    .option('--prometheus-header <header>', 'send this, such as "X-Scope-OrgID: platform"; repeatable', repeatable);
}

/** Those that the flags or the variable name. None has been asked anything yet. */
export function namedServers(flags: PrometheusFlags, cluster?: ApiCluster): Prometheus[] {
  const addresses = flags.prometheus ?? process.env.HEADROOM_PROMETHEUS?.split(/,(?=\s*(?:https?:|[\w-]+\/))/) ?? [];
  const options = {
    matchers: parseMatchers(flags.prometheusSelector ?? ''),
    headers: flags.prometheusHeader,
    transport: cluster?.transport,
  };
  const servers = addresses
    .map((each) => each.trim())
    .filter(Boolean)
    .map((address) => new Prometheus(address, options));
  if (servers.length === 0 && flags.prometheusHeader !== undefined)
    throw new InputError('--prometheus-header is sent only to a server that you name; add --prometheus');
  return servers;
}

export function historyPeriod(since = Date.now() - HISTORY_DAYS * DAY_MS): Period {
  const until = Date.now();
  if (since < until && since >= until - LONGEST_DAYS * DAY_MS) return { since, until };
  throw new InputError(`--since must lie in the past, and within ${LONGEST_DAYS} days`);
}

export interface HistoryRequest {
  readonly since?: number | undefined;
  /** Whether to look for a store where none is named. */
  readonly discovers?: boolean;
}

export function asksForHistory(
  flags: PrometheusFlags,
  cluster: ApiCluster,
  { discovers }: HistoryRequest = {},
): boolean {
  return discovers || namedServers(flags, cluster).length > 0;
}

/** Undefined where there is no store. */
export async function readHistoryFor(
  flags: PrometheusFlags,
  cluster: ApiCluster | undefined,
  namespaces: readonly string[],
  { since, discovers = false }: HistoryRequest = {},
): Promise<History | undefined> {
  const [named, period] = [namedServers(flags, cluster), historyPeriod(since)];
  const searched = named.length === 0 && discovers ? cluster : undefined;
  if (named.length === 0 && searched === undefined) return undefined;
  await Promise.all(named.map((server) => server.greet()));
  const { servers, gaps } = searched ? await findServers(flags, searched, namespaces) : { servers: named, gaps: [] };
  if (servers.length === 0 || namespaces.length === 0) {
    for (const { message } of gaps) tell(`warning: ${message}`);
    return undefined;
  }
  const history = await withProgress('Reading history', 'queries', (progress) =>
    readHistory(servers, namespaces, period, progress),
  );
  return { ...history, gaps: [...gaps, ...history.gaps] };
}

/** Nobody asked for these, so one that does not answer is a gap and no error. */
async function findServers(
  flags: PrometheusFlags,
  cluster: ApiCluster,
  namespaces: readonly string[],
): Promise<{ servers: Prometheus[]; gaps: ReadError[] }> {
  const found = await discoverServers(cluster, namespaces, parseMatchers(flags.prometheusSelector ?? ''));
  const failures = await Promise.all(found.items.map((server) => server.greet().then(() => undefined, messageOf)));
  const servers = found.items.filter((_, index) => failures[index] === undefined);
  for (const { title } of servers) tell(`Reading history from ${title}.`);
  const messages = [...found.gaps.map(({ message }) => message), ...failures.filter((each) => each !== undefined)];
  return { servers, gaps: messages.map((message) => ({ message })) };
}
