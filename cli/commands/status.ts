import type { Command } from 'commander';
import { addCommonOptions, type CommonFlags, examples } from '../options.js';
import { reportFailures } from '../output/outcome.js';
import { statusDetails, statusTable } from '../output/status.js';
import { print, printable, printJson } from '../output/terminal.js';
import { readOverview, tally, whyEmpty } from '../overview.js';
import { settingsForReading, withCluster } from '../session.js';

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

    print(...statusTable(namespaces), '');
    print(...[...namespaces.flatMap(statusDetails), `${tally(namespaces)}.`].map(printable));
  });
}
