import type { Command } from 'commander';
import { describeBlocker } from '../../shared/core/explain.js';
import type { NamespaceStatus } from '../../shared/core/status.js';
import { addCommonOptions, type CommonFlags, examples } from '../options.js';
import { reportFailures, STATUS_STYLES } from '../output/outcome.js';
import { table } from '../output/table.js';
import { print, printable, printJson } from '../output/terminal.js';
import { readOverview, tally, whyEmpty } from '../overview.js';
import { settingsForReading, withCluster } from '../session.js';

const SHOWN = 5;

export function define(command: Command): void {
  addCommonOptions(command.description("show each namespace's status, and the command that mends it"))
    .addHelpText(
      'after',
      examples({
        'headroom status': 'every targeted namespace',
        [`headroom status -o json | jq '.namespaces[] | select(.status == "held")'`]: 'only the holds',
      }),
    )
    .action((flags: CommonFlags) => status(flags));
}

function status(flags: CommonFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const settings = await settingsForReading(cluster, flags);
    const { namespaces, gaps } = await readOverview(cluster, settings);
    reportFailures(gaps.map((message) => ({ message })));
    if (flags.output === 'json') return printJson({ namespaces });
    if (namespaces.length === 0) return print(whyEmpty(settings));

    const rows = namespaces.map(({ name, status, limit, reason, mend, before }) => [
      name,
      { text: status, style: STATUS_STYLES[status] },
      limit ?? '-',
      reason ?? '',
      mend === undefined ? '' : `${before === undefined ? '' : 'fix the blocker, then: '}${mend}`,
    ]);
    print(...table(['NAMESPACE', 'STATUS', 'LIMIT', 'REASON', 'MEND'], rows), '');
    print(...[...namespaces.flatMap(details), `${tally(namespaces)}.`].map(printable));
  });
}

function details({ name, reason, message, blockers, before }: NamespaceStatus): string[] {
  if (reason === undefined || reason === 'AwaitingScan') return [];
  const lines = blockers.map(
    (blocker) =>
      `${describeBlocker(blocker)}${blocker.pods?.length ? `; pods: ${firstFew(blocker.pods).join(', ')}` : ''}`,
  );
  const causes =
    before === undefined ? [message ?? '', ...firstFew(lines)] : [...firstFew(lines), `To mend it, ${before}.`];
  return [`${name}:`, ...causes.map((line) => `  ${line}`), ''];
}

function firstFew(items: readonly string[]): string[] {
  return [...items.slice(0, SHOWN), ...(items.length > SHOWN ? [`and ${items.length - SHOWN} more`] : [])];
}
