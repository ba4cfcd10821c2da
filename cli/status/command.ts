import type { Command } from 'commander';
import { findUnchecked } from '../../shared/cluster/read-evidence.js';
import { oomHandlerOf } from '../../shared/core/kube/talos.js';
import { describeSuggestion } from '../../shared/core/protect/suggest.js';
import { suggestTargets } from '../../shared/cluster/suggest.js';
import { addCommonOptions, type CommonFlags, examples } from '../common/options.js';
import { reportFailures } from '../output/outcome.js';
import { nodesAtRiskLines, statusDetails, statusTable, withoutPodsLines } from '../output/status.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import { isEnabled } from '../../shared/core/settings/settings.js';
import { coverageLine, exposureLines, readOverview, tally, whyEmpty } from '../common/overview.js';
import { settingsForReading, withCluster } from '../common/session.js';

export function define(command: Command): void {
  addCommonOptions(command.description("show each namespace's status, and the command that fixes it"))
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
    const [overview, unchecked] = await Promise.all([
      readOverview(cluster, settings, { withCoverage: true }),
      findUnchecked(cluster).catch(() => []),
    ]);
    const { namespaces, coverage, exposed, unknownNamespaces, unmatchedRequests, nodes, gaps } = overview;
    reportFailures(gaps);
    for (const { message } of unknownNamespaces) tell(`warning: ${message}`);
    for (const entry of unmatchedRequests)
      tell(`warning: ${entry} in --requests matches no container of a targeted namespace`);
    const suggested = namespaces.length === 0 ? await suggestTargets(cluster, settings) : [];
    const atRisk = nodes.items
      .filter(({ osImage }) => oomHandlerOf(osImage).killsZeroScore)
      .map(({ name, osImage }) => ({ name, osImage }));
    const nodesAtRisk = nodes.gaps.length > 0 && atRisk.length === 0 ? undefined : atRisk;
    if (flags.output === 'json')
      return printJson({
        exposed,
        coverage,
        namespaces,
        nodesAtRisk,
        unchecked,
        unknownNamespaces,
        unmatchedRequests,
        suggested,
      });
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
        ...nodesAtRiskLines(atRisk),
        `${tally(namespaces)}.`,
      ].map(printable),
    );
  });
}
