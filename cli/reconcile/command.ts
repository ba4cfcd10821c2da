import { type Command, Option } from 'commander';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { addCommonOptions, type CommonFlags, examples } from '../common/options.js';
import { printChanges, reportFailures, sortedChanges } from '../output/outcome.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import { coverageLine, type Overview, readOverview, tally, whyEmpty } from '../common/overview.js';
import { runPass, passTargetFor } from '../common/pass.js';
import { withCluster } from '../common/session.js';
import type { Outcome } from '../../shared/reconcile/outcome.js';
import type { Settings } from '../../shared/core/settings/settings.js';

interface Flags extends CommonFlags {
  readonly dryRun?: boolean;
  readonly failOn: 'error' | 'never';
}

export function define(command: Command): void {
  command
    .description('scan, apply and clean up over the whole cluster, until it settles')
    .option('--dry-run', 'show what would change, and write nothing')
    .addOption(
      new Option('--fail-on <severity>', 'never: print the failures of the pass, but exit with 0')
        .choices(['error', 'never'])
        .default('error'),
    );
  addCommonOptions(command)
    .addHelpText(
      'after',
      examples({
        'headroom reconcile --namespaces "kube-system,cert-*"': 'protect these namespaces',
        'headroom reconcile --limit 4Gi --dry-run': 'what a lower limit would do',
        'headroom reconcile --limit 0': 'remove every default',
      }),
    )
    .action((flags: Flags) => reconcile(flags));
}

function reconcile(flags: Flags): Promise<void> {
  return withCluster(flags, async (cluster, log) => {
    const target = await passTargetFor(cluster, flags);
    const outcome = await runPass('Reconciling', target, MAIN_FUNCTIONS, log);
    reportFailures(outcome.failures);
    if (flags.failOn === 'never') process.exitCode = 0;
    // What was done is worth printing even where the result cannot be read back.
    const overview = await readOverview(target.cluster, target.settings.last, { withCoverage: true }).catch(
      () => undefined,
    );
    const { failures } = outcome;
    for (const { message } of overview?.unknownNamespaces ?? []) tell(`warning: ${message}`);
    if (flags.output === 'json') {
      return printJson({
        dryRun: flags.dryRun ?? false,
        changes: sortedChanges(outcome),
        failures,
        namespaces: overview?.namespaces,
        unknownNamespaces: overview?.unknownNamespaces,
      });
    }
    printSummary(outcome, overview, target.settings.last, flags.dryRun);
  });
}

function printSummary(outcome: Outcome, overview: Overview | undefined, settings: Settings, dryRun = false): void {
  printChanges(outcome);
  const changed = count(new Set(outcome.changes.map(({ namespace }) => namespace)).size, 'namespace');
  print(dryRun ? `Dry run: ${changed} would change. Nothing was written.` : `${changed} changed.`);
  if (overview === undefined) return;
  if (overview.namespaces.length > 0)
    print(printable(`${dryRun ? 'Afterwards' : 'Now'}: ${tally(overview.namespaces)}.`));
  else if (outcome.failures.length === 0) print(whyEmpty(settings));
  if (overview.coverage?.pods) print(coverageLine(overview));
}
