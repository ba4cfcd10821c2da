import { type Command, Option } from 'commander';
import { describeSuggestion } from '../../shared/core/protect/suggest.js';
import { addCommonOptions, type CommonFlags, examples } from '../common/options.js';
import { reportFailures } from '../output/outcome.js';
import { nodesAtRiskLines, statusDetails, statusTable, withoutPodsLines } from '../output/status.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import { isEnabled } from '../../shared/core/settings/settings.js';
import { coverageLine, exposureLines, tally, whyEmpty } from '../common/overview.js';
import { type ClusterStatus, nodesAtRiskIn, readStatus, toJson, warningsOf } from './read.js';
import { printFleet } from './fleet.js';

interface Flags extends Omit<CommonFlags, 'context'> {
  readonly context?: readonly string[];
  readonly allContexts?: boolean;
}

export function define(command: Command): void {
  command
    .description("show the exposed pods, each namespace's status, and the command that fixes it")
    .addOption(new Option('--all-contexts', 'give a row for each context of the kubeconfig').conflicts('context'));
  const contexts = new Option('--context <name>', 'as for kubectl; repeatable').argParser(
    (name, earlier: readonly string[] = []) => [...new Set([...earlier, name])],
  );
  addCommonOptions(command, undefined, contexts)
    .addHelpText(
      'after',
      examples({
        'headroom status': 'every targeted namespace',
        'headroom status --all-contexts': 'every cluster',
        [`headroom status -o json | jq '.namespaces[] | select(.status == "held")'`]: 'only the holds',
      }),
    )
    .action(async ({ context = [], allContexts, ...flags }: Flags) => {
      if (allContexts || context.length > 1) return printFleet(allContexts ? undefined : context, flags);
      printStatus(await readStatus({ ...flags, context: context[0] }), flags.output);
    });
}

function printStatus(status: ClusterStatus, output: string): void {
  const { settings, overview, unchecked, suggested } = status;
  const { namespaces, nodes, gaps } = overview;
  reportFailures(gaps);
  for (const warning of warningsOf(overview)) tell(`warning: ${warning}`);
  if (output === 'json') return printJson(toJson(status));
  if (namespaces.length === 0) return print(whyEmpty(settings), ...describeSuggestion(suggested));

  print(
    ...(isEnabled(settings) ? [...exposureLines(overview), coverageLine(overview), ''] : []),
    ...statusTable(namespaces),
    '',
  );
  print(
    ...[
      ...namespaces.flatMap(statusDetails),
      ...withoutPodsLines(
        namespaces.flatMap(({ name, withoutPods = [] }) => withoutPods.map((each) => ({ ...each, namespace: name }))),
      ),
      ...unchecked.map(({ message }) => `${message}.`),
      ...nodes.gaps.slice(0, 1).map(({ message }) => `Talos versions are not checked: ${message}.`),
      ...nodesAtRiskLines(nodesAtRiskIn(overview)),
      `${tally(namespaces)}.`,
    ].map(printable),
  );
}
