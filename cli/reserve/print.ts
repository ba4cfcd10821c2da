import { toYaml } from '../../functions/reserve/yaml.js';
import { quote } from '../../shared/core/errors.js';
import { lacksUnit } from '../../shared/core/reserve/amounts.js';
import { compareReservation, type Comparison, DEFAULT_MAX_PODS } from '../../shared/core/reserve/compare.js';
import { type ManifestFormat, reservationManifest, summarizeReservation } from '../../shared/core/reserve/outputs.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import { flagOf, type ReserveFlags } from './flags.js';
import { comparisonLines, overviewLines } from './overview.js';
import type { Result } from './results.js';

export function printResults(results: readonly Result[], flags: ReserveFlags): void {
  for (const result of results) {
    warnOfUnknownSize(result, flags);
    warnOfMissingUnits(result);
  }
  if (flags.output === 'json') printAsJson(results, flags);
  else if (flags.output === 'table') printAsTables(results, flags);
  else printAsManifests(results, flags.output);
}

function comparisonOf({ reservation }: Result, { compare, maxPods }: ReserveFlags): Comparison[] | undefined {
  return compare ? compareReservation(reservation, maxPods) : undefined;
}

function printAsJson(results: readonly Result[], flags: ReserveFlags): void {
  const entries = results.map(
    (result) =>
      [
        result.group ?? '',
        { ...summarizeReservation(result.reservation), comparison: comparisonOf(result, flags) },
      ] as const,
  );
  const isOneNode = flags.filename === undefined || flags.group !== undefined;
  printJson(isOneNode ? entries[0]?.[1] : { nodeGroups: Object.fromEntries(entries) });
}

function printAsTables(results: readonly Result[], flags: ReserveFlags): void {
  const sections = results.map((result) => {
    const comparison = comparisonOf(result, flags) ?? [];
    return [
      ...overviewLines(result.group === undefined ? 'Node' : `Node group ${result.group}`, result.reservation),
      ...(comparison.length > 0 ? ['', ...comparisonLines(comparison, flags.maxPods ?? DEFAULT_MAX_PODS)] : []),
    ].join('\n');
  });
  print(sections.join('\n\n'));
}

function printAsManifests(results: readonly Result[], format: ManifestFormat): void {
  if (results.length > 1) tell('Each node group has a document of its own; --group NAME prints one, ready to apply.');
  const documents = results.map(({ group, reservation }) => {
    const heading = group === undefined ? '' : `# node group ${printable(quote(group))}\n`;
    return heading + toYaml(reservationManifest(format, reservation)).trimEnd();
  });
  print(documents.join('\n---\n'));
}

function warnOfUnknownSize({ group, reservation }: Result, { compare }: ReserveFlags): void {
  const unknown = (['memory', 'cpu'] as const).filter((resource) => reservation[resource] === undefined);
  if (unknown.length === 0) return;
  const [subject, prefix, type] =
    group === undefined
      ? ['the node', '--', '--instance-type']
      : [`node group ${quote(group)}`, 'resources.', 'instanceType'];
  tell(
    `warning: ${subject} has no known ${unknown.join(' or ')}, so the smallest reservation stands in and ` +
      `allocatable is left out${compare ? ', as is the comparison' : ''}; ` +
      `give ${unknown.map((resource) => prefix + resource).join(' and ')}, or ${type}`,
  );
}

/** Such an override is a valid quantity, so it is passed on. */
function warnOfMissingUnits({ group, reservation }: Result): void {
  for (const [name, text] of Object.entries(reservation.kubelet)) {
    if (!name.endsWith('Memory') || !lacksUnit(text)) continue;
    const field = group === undefined ? flagOf(name) : `node group ${quote(group)}: kubelet.${name}`;
    tell(`warning: ${field} is ${text} bytes; add a unit if more was meant`);
  }
}
