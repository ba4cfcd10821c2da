import type { Command } from 'commander';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { addCommonOptions, type CommonFlags, examples } from '../options.js';
import { printChanges, reportFailures, sortedChanges } from '../output/outcome.js';
import { count, print, printable, printJson } from '../output/terminal.js';
import { readOverview, tally, whyEmpty } from '../overview.js';
import { runPass, stageFor } from '../pass.js';
import { withCluster } from '../session.js';

interface Flags extends CommonFlags {
  readonly dryRun?: boolean;
}

export function define(command: Command): void {
  command
    .description('scan, apply and clean up over the whole cluster, until it settles')
    .option('--dry-run', 'show what would change, and write nothing');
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
  return withCluster(flags, async (cluster) => {
    const stage = await stageFor(cluster, flags);
    const outcome = await runPass('Reconciling', stage, MAIN_FUNCTIONS);
    reportFailures(outcome.failures);
    // What was done is worth printing even where the result cannot be read back.
    const overview = await readOverview(stage.cluster, stage.settings.last).catch(() => undefined);
    const { failures } = outcome;
    if (flags.output === 'json') {
      return printJson({
        dryRun: flags.dryRun ?? false,
        changes: sortedChanges(outcome),
        failures,
        namespaces: overview?.namespaces,
      });
    }
    printChanges(outcome);
    const changed = count(new Set(outcome.changes.map(({ namespace }) => namespace)).size, 'namespace');
    print(flags.dryRun ? `Dry run: ${changed} would change. Nothing was written.` : `${changed} changed.`);
    if (overview?.namespaces.length)
      print(printable(`${flags.dryRun ? 'Afterwards' : 'Now'}: ${tally(overview.namespaces)}.`));
    else if (overview !== undefined && failures.length === 0) print(whyEmpty(stage.settings.last));
  });
}
