import type { Command } from 'commander';
import { createCleanup } from '../../functions/cleanup/index.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import { InputError } from '../../shared/core/base/errors.js';
import { isEnabled, SETTINGS_CONFIG_MAP_TITLE } from '../../shared/core/settings/settings.js';
import { fixedSettings, readStoredSettings } from '../../shared/reconcile/settings-source.js';
import { addCommonOptions, type CommonFlags, examples } from '../common/options.js';
import { printChanges, reportFailures, sortedChanges } from '../output/outcome.js';
import { confirm, print, printJson } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import { runPass, type PassTarget, passTargetFor } from '../common/pass.js';
import { settingsForReading, withCluster } from '../common/session.js';

interface Flags extends CommonFlags {
  readonly all?: boolean;
  readonly purge?: boolean;
  readonly dryRun?: boolean;
  readonly force?: boolean;
  readonly yes?: boolean;
}

export function define(command: Command): void {
  command
    .description('remove defaults that the settings no longer call for, or all of them')
    .option('--all', 'remove every default, whatever the settings say')
    .option('--purge', 'also forget the state, and with it every hold')
    .option('--force', 'with --all: go ahead although the cluster says enabled, or its settings cannot be read')
    .option('--dry-run', 'show what would be removed, and write nothing')
    .option('-y, --yes', 'do not ask');
  addCommonOptions(command)
    .addHelpText(
      'after',
      examples({
        'headroom cleanup --dry-run': 'which namespaces are no longer targeted',
        'headroom cleanup --all --force': 'take every default away now, even while Knative is down',
        'headroom cleanup --all --purge': 'leave no trace, after uninstalling',
      }),
    )
    .action((flags: Flags) => cleanUp(flags));
}

function cleanUp(flags: Flags): Promise<void> {
  const { all = false, purge = false, dryRun = false } = flags;
  return withCluster(flags, async (cluster, log) => {
    const target = all && !dryRun ? await targetForRemovingAll(cluster, flags) : await passTargetFor(cluster, flags);
    const outcome = await runPass('Cleaning up', target, [createCleanup({ all, purge })], log);
    reportFailures(outcome.failures);
    if (flags.output === 'json')
      return printJson({ dryRun, changes: sortedChanges(outcome), failures: outcome.failures });
    printChanges(outcome);
    const cleaned = count(new Set(outcome.changes.map(({ namespace }) => namespace)).size, 'namespace');
    print(dryRun ? `Dry run: ${cleaned} would be cleaned up. Nothing was written.` : `${cleaned} cleaned up.`);
  });
}

async function targetForRemovingAll(cluster: Cluster, flags: Flags): Promise<PassTarget> {
  let isInOrder = true;
  const stored = await readStoredSettings(cluster).catch((error: unknown) => {
    // The way out in an emergency must not depend on the settings being in order.
    if (!flags.force) throw error;
    isInOrder = false;
  });
  const target = isInOrder
    ? await passTargetFor(cluster, flags)
    : { cluster, settings: fixedSettings(await settingsForReading(cluster, flags)) };
  if (stored !== undefined && isEnabled(stored.settings) && !flags.force) {
    throw new InputError(
      `the ${SETTINGS_CONFIG_MAP_TITLE} says enabled, so running functions would put every default back. ` +
        'Set the limit to 0 there (helm upgrade --set settings.limit=0), or pass --force.',
    );
  }
  const what = `every LimitRange named ${target.settings.last.identity.limitRange}${flags.purge ? ', and forget every hold' : ''}`;
  if (!flags.yes) await confirm(`Remove ${what}?`);
  return target;
}
