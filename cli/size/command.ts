import type { Command } from 'commander';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { withProposals } from '../../shared/core/size/entries.js';
import { type SizeReport, sizeRequests } from '../../shared/core/size/size.js';
import { addCommonOptions, examples, parseSince } from '../common/options.js';
import { whyEmpty } from '../common/overview.js';
import { addPrometheusOptions, HISTORY_DAYS } from '../common/prometheus.js';
import { withCluster } from '../common/session.js';
import { addSourceOptions, type Input, readInput, readLive, readsFiles, type SourceFlags } from '../common/source.js';
import { describeGap } from '../output/gaps.js';
import { toScreen } from '../output/screen.js';
import { print, printJson, tell } from '../output/terminal.js';
import { withoutDenied } from './dry-run.js';
import { sizeBlocks, toValues } from './output.js';

interface Flags extends SourceFlags {
  readonly since?: number;
}

const PRINTERS: Readonly<Record<string, (report: SizeReport, settings: Settings) => void>> = {
  table: (report) => print(toScreen(sizeBlocks(report)).join('\n')),
  json: (report) => printJson(report),
  values: (report, { requests }) => print(toValues(withProposals(requests, report.containers), report)),
};

export function define(command: Command): void {
  command
    .description("propose memory requests that cover each system container's peak; writes nothing")
    .argument('[namespace...]', 'targeted namespaces (default: all)')
    .option('--since <when>', `a duration such as 7d, or a time (default: ${HISTORY_DAYS}d)`, parseSince);
  addCommonOptions(addSourceOptions(addPrometheusOptions(command)), Object.keys(PRINTERS))
    .addHelpText(
      'after',
      examples({
        'headroom size': 'from the Prometheus or VictoriaMetrics that the cluster has',
        'headroom size -o values > requests.yaml': 'chart values to commit',
        'headroom size --prometheus https://metrics.example --prometheus-selector cluster=production':
          'from a shared store',
      }),
    )
    .action((names: string[], flags: Flags) => run(names, flags));
}

async function run(names: readonly string[], flags: Flags): Promise<void> {
  const request = { since: flags.since, discovers: true };
  if (readsFiles(flags)) return report(names, await readInput(flags, request), flags);
  return withCluster(flags, async (cluster) => report(names, await readLive(cluster, flags, request), flags, cluster));
}

async function report(names: readonly string[], input: Input, flags: Flags, cluster?: ApiCluster): Promise<void> {
  const { settings } = input;
  const unknown = names.find((name) => !input.forecasts.some(({ namespace }) => namespace.name === name));
  if (unknown !== undefined)
    throw new InputError(`${quote(unknown)} is not a targeted namespace; see "headroom status", or pass --namespaces`);
  // What is unread may be an autoscaler, or the pods that fill a node.
  const blind = input.gaps.find(({ mayHideBlockers }) => mayHideBlockers);
  if (blind !== undefined)
    throw new (blind.file ? InputError : Error)(`no proposal is safe without a full view: ${describeGap(blind)}`);

  const forecasts = input.forecasts.filter(({ namespace }) => names.length === 0 || names.includes(namespace.name));
  const sized = sizeRequests({ ...input, forecasts });
  const checked = cluster && settings.probe ? await withoutDenied(cluster, sized, input.sources) : sized;
  const unread = [...input.gaps, ...(input.unchecked ?? []).filter(({ kind }) => kind.endsWith('PodAutoscaler'))];
  const gaps = [...unread.map(({ message }) => ({ message })), ...checked.gaps];
  PRINTERS[flags.output]?.({ ...checked, gaps }, settings);

  for (const { message } of gaps) tell(`warning: ${message}.`);
  if (forecasts.length === 0) return tell(whyEmpty(settings));
  if (sized.containers.length > 0 && sized.containers.every(({ peak }) => peak === ''))
    throw new Error('no memory use is measured; pass --prometheus or --kubelet-stats, or install a metrics server');
  if (input.history === undefined)
    tell('warning: no history was read, so every proposal rests on one sample. Name a store with --prometheus.');
}
