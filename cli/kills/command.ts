import { type Command } from 'commander';
import pMap from 'p-map';
import { ApiError } from '../../shared/cluster/api-error.js';
import { gapIn } from '../../shared/core/audit/gaps.js';
import type { Gap } from '../../shared/core/audit/report.js';
import { InputError, messageOf, type ReadError } from '../../shared/core/base/errors.js';
import { findKills, type KillsReport } from '../../shared/core/kills/index.js';
import { inventoryOf, type Gathered } from '../../shared/snapshot/gather.js';
import { placeOf } from '../output/gaps.js';
import { addSourceOptions, defaultSince, readInput, type SourceFlags } from '../common/source.js';
import { Snapshot } from '../../shared/snapshot/snapshot.js';
import { addCommonOptions, examples, parseSince } from '../common/options.js';
import { ownSettings } from '../common/session.js';
import { print, printJson, tell } from '../output/terminal.js';
import { documentOf, timelineOf } from './output.js';
import { toMarkdown } from '../output/markdown.js';
import { toScreen } from '../output/screen.js';
import { readTalosLog } from './read-log.js';
import { describeReadError } from '../output/kills.js';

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
  addSourceOptions(command.description('say what was killed for memory, by whom, and what would have prevented it'))
    .option('--since <when>', 'a duration such as 90m or 7d, or a time (default: 24h; everything in files)', parseSince)
    .option(
      '--talos-log <file>',
      'the output of talosctl dmesg or logs controller-runtime; repeatable, - for stdin',
      (path, earlier: readonly string[] = []) => [...earlier, path],
    );
  addCommonOptions(command, Object.keys(PRINTERS))
    .addHelpText(
      'after',
      examples({
        'headroom kills': 'the last 24 hours',
        'talosctl dmesg -n 192.0.2.10 | headroom kills --talos-log - --since 7d': "with Talos's own record",
        'headroom kills -f incident.yaml -o markdown': 'from saved Pods, Events and Nodes',
      }),
    )
    .action((flags: Flags) => run(flags));
}

async function run(flags: Flags): Promise<void> {
  const { talosLog = [], filename = [], since = defaultSince(flags) } = flags;
  if ([...talosLog, ...filename].filter((path) => path === '-').length > 1)
    throw new InputError('stdin can be read only once; name a file for the other');
  const logs = await pMap(new Set(talosLog), readTalosLog, { concurrency: 1 });
  const input = await readInput(flags).catch((error: unknown) => withoutCluster(error, flags));
  const report = findKills({ ...input, logs, since });

  const unread = input.gaps.filter(({ kind = '', file }) => file !== undefined || TRACED.includes(kind));
  const hasNothing = input.eventTraces.length + logs.length === 0 && !input.sources.some(({ kind }) => kind === 'Pod');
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

/** The API server may be among the victims, and a log is worth reading without it. */
function withoutCluster(error: unknown, flags: Flags): Gathered {
  const isExpected = error instanceof ApiError || error instanceof InputError;
  if (!isExpected || flags.talosLog === undefined || flags.filename !== undefined) throw error;
  const gaps = [gapIn('Pod', `only the logs were read: ${messageOf(error)}`)];
  return inventoryOf({ snapshot: new Snapshot(), settings: ownSettings(flags), gaps, stats: [], optional: {} });
}

function toReadError(gap: Gap): ReadError {
  return { kind: gap.kind, file: placeOf(gap) || undefined, message: gap.message };
}
