import type { Command } from 'commander';
import pMap from 'p-map';
import { ApiError } from '../../shared/cluster/api-error.js';
import { gapIn } from '../../shared/core/audit/gaps.js';
import type { Gap } from '../../shared/core/audit/report.js';
import { InputError, messageOf, type ReadError } from '../../shared/core/base/errors.js';
import { findKills, type KillsReport } from '../../shared/core/kills/index.js';
import { inventoryOf, type Gathered } from '../../shared/snapshot/gather.js';
import { placeOf } from '../output/gaps.js';
import { addSourceOptions, defaultSince, readInput, readLive, readsFiles, type SourceFlags } from '../common/source.js';
import { Snapshot } from '../../shared/snapshot/snapshot.js';
import { addCommonOptions, examples, parseSince, repeatable } from '../common/options.js';
import { ownSettings, withCluster } from '../common/session.js';
import { print, printJson, tell } from '../output/terminal.js';
import { documentOf, timelineOf } from './output.js';
import { toMarkdown } from '../output/markdown.js';
import { toScreen } from '../output/screen.js';
import { readTalosLog } from './read-log.js';
import { describeReadError } from '../output/kills.js';
import { addPrometheusOptions, historyPeriod, namedServers } from '../common/prometheus.js';
import type { TalosLog } from '../../shared/core/kills/talos-log.js';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { withProgress } from '../output/progress.js';
import { readRememberedKills } from '../../shared/prometheus/kills.js';
import { readHistory } from '../../shared/prometheus/history.js';

interface Flags extends SourceFlags {
  readonly since?: number;
  readonly talosLog?: readonly string[];
}

const PRINTERS: Readonly<Record<string, (report: KillsReport) => void>> = {
  table: (report) => print(toScreen(timelineOf(report)).join('\n')),
  json: printJson,
  markdown: (report) => print(toMarkdown(documentOf(report))),
};

/** Kills are found in these. The rest of what the audit reads only refines a fix. */
const TRACED = ['Pod', 'Event', 'Node'];
const MEASURED = ['PodMetrics', 'KubeletStats'];

export function define(command: Command): void {
  command.description('say what was killed for memory, by whom, and what would have prevented it');
  addPrometheusOptions(addSourceOptions(command))
    .option(
      '--since <when>',
      'a duration such as 90m or 7d, or a time (default: 24h; 14d with --prometheus; everything in files)',
      parseSince,
    )
    .option(
      '--talos-log <file>',
      'the output of dmesg, or of talosctl dmesg or logs controller-runtime; repeatable, - for stdin',
      repeatable,
    );
  addCommonOptions(command, Object.keys(PRINTERS))
    .addHelpText(
      'after',
      examples({
        'headroom kills': 'the last 24 hours',
        'talosctl dmesg -n 192.0.2.10 | headroom kills --talos-log - --since 7d': "with Talos's own record",
        'headroom kills --prometheus monitoring/prometheus-operated:9090': 'the last two weeks',
        'headroom kills -f incident.yaml -o markdown': 'from saved Pods, Events and Nodes',
      }),
    )
    .action((flags: Flags) => run(flags));
}

async function run(flags: Flags): Promise<void> {
  const { talosLog = [], filename = [] } = flags;
  if ([...talosLog, ...filename].filter((path) => path === '-').length > 1)
    throw new InputError('stdin can be read only once; name a file for the other');
  const logs = await pMap(new Set(talosLog), readTalosLog, { concurrency: 1 });
  const { input, report } = readsFiles(flags)
    ? await investigate(await readInput(flags), flags, logs)
    : await withCluster(flags, async (cluster) =>
        investigate(await readLive(cluster, flags, undefined, { allEvents: true }), flags, logs, cluster),
      ).catch((error: unknown) => investigate(withoutCluster(error, flags), flags, logs));

  const unread = input.gaps.filter(({ kind = '', file }) => file !== undefined || TRACED.includes(kind));
  const hasNothing =
    input.eventTraces.length + logs.length + report.kills.length === 0 &&
    !input.sources.some(({ kind }) => kind === 'Pod');
  if (hasNothing && filename.length > 0) unread.push(gapIn('Pod', 'the files hold no Pod or Event, where kills show'));
  const unmeasured = input.gaps.filter(({ kind = '' }) => MEASURED.includes(kind));
  const gaps = [...[...unread, ...unmeasured].map(toReadError), ...report.gaps];
  PRINTERS[flags.output]?.({ ...report, gaps });
  if (input.usage.length === 0 && report.kills.length > 0)
    tell('notice: no memory use is measured, so there are no suspects; see --kubelet-stats.');
  for (const gap of gaps) tell(`warning: ${describeReadError(gap)}`);
  const isBadFile = unread.some(({ file }) => file !== undefined) || logs.some(({ hasTalosLines }) => !hasTalosLines);
  process.exitCode = isBadFile ? 2 : Number(unread.length > 0);
}

async function investigate(
  input: Gathered,
  flags: Flags,
  logs: readonly TalosLog[],
  cluster?: ApiCluster,
): Promise<{ input: Gathered; report: KillsReport }> {
  const servers = namedServers(flags, cluster);
  if (servers.length === 0)
    return { input, report: findKills({ ...input, logs, since: flags.since ?? defaultSince(flags) }) };
  await Promise.all(servers.map((server) => server.greet()));
  const period = historyPeriod(flags.since);
  const since = flags.since ?? (readsFiles(flags) ? undefined : period.since);
  const { kills: remembered, gaps } = await withProgress('Reading history', 'queries', (progress) =>
    readRememberedKills(servers, period, progress),
  );
  // What a victim used before tells whether it reached its own limit.
  const victims = new Set(
    input.podTraces.filter(({ terminations }) => terminations.length > 0).map(({ namespace }) => namespace),
  );
  const history = victims.size > 0 ? await readHistory(servers, [...victims], period) : undefined;
  const report = findKills({ ...input, logs, remembered, peaks: history?.containers, since });
  return { input, report: { ...report, gaps: [...report.gaps, ...gaps, ...(history?.gaps ?? [])] } };
}

/** The API server may be among the victims, and a log is worth reading without it. */
function withoutCluster(error: unknown, flags: Flags): Gathered {
  const isExpected = error instanceof ApiError || error instanceof InputError;
  if (!isExpected || flags.talosLog === undefined) throw error;
  const gaps = [gapIn('Pod', `only the logs were read: ${messageOf(error)}`)];
  return inventoryOf({ snapshot: new Snapshot(), settings: ownSettings(flags), gaps, stats: [], optional: {} });
}

function toReadError(gap: Gap): ReadError {
  return { kind: gap.kind, file: placeOf(gap) || undefined, message: gap.message };
}
