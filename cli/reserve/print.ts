import { toYaml } from '../../shared/files/write-yaml.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import { compareReservation, type Comparison, DEFAULT_MAX_PODS } from '../../shared/core/reserve/compare.js';
import { type ManifestFormat, reservationManifest, summarizeReservation } from '../../shared/core/reserve/outputs.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import type { ReserveFlags } from './flags.js';
import { comparisonLines, overviewLines } from './overview.js';
import type { Result } from './results.js';
import { missingSize, subjectOf, warningsFor } from './warnings.js';

export function printResults(results: readonly Result[], flags: ReserveFlags): void {
  if (flags.output === 'autoscaler') results.forEach(refuseUnknownSize);
  for (const warning of warningsFor(results, flags)) tell(warning);
  if (flags.output === 'json') printAsJson(results, flags);
  else if (flags.output === 'table') printAsTables(results, flags);
  else printAsManifests(results, flags.output, flags);
}

function comparisonOf({ reservation }: Result, { compare, maxPods }: ReserveFlags): Comparison[] | undefined {
  return compare ? compareReservation(reservation, maxPods) : undefined;
}

function printAsJson(results: readonly Result[], flags: ReserveFlags): void {
  const entries = results.map(
    (result) =>
      [
        result.group ?? '',
        { ...summarizeReservation(result.reservation), comparison: comparisonOf(result, flags), node: result.node },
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
      ...(result.node ? ['', ...describeOverhead(result.node)] : []),
    ].join('\n');
  });
  print(sections.join('\n\n'));
}

function printAsManifests(results: readonly Result[], format: ManifestFormat, { talosVersion }: ReserveFlags): void {
  for (const { node } of results) if (node) tell(describeOverhead(node).join('\n'));
  if (results.length > 1) tell('Each node group has a document of its own; --group NAME prints one, ready to apply.');
  const documents = results.map(({ group, reservation }) => {
    const heading = group === undefined ? '' : `# node group ${printable(quote(group))}\n`;
    return heading + toYaml(reservationManifest(format, reservation, talosVersion)).trimEnd();
  });
  print(documents.join('\n---\n'));
}

/** Half of the annotations would turn scaling from zero off. */
function refuseUnknownSize(result: Result): void {
  const missing = missingSize(result);
  if (missing === undefined) return;
  throw new InputError(
    `${subjectOf(result)} has ${missing.lack}, and the autoscaler needs both memory and cpu; ${missing.fix}`,
  );
}

function describeOverhead({
  name,
  capacity,
  nominal,
  isNominalAssumed,
  kernelOverhead,
  percent,
}: NonNullable<Result['node']>): string[] {
  return [
    `Kernel overhead: ${kernelOverhead} (${percent}%), since ${printable(name)} reports ${capacity} of ${nominal}.`,
    ...(isNominalAssumed ? [`That size is assumed; if it was made with another, give --memory.`] : []),
    `For new nodes like it: --memory ${nominal} --kernel-overhead ${kernelOverhead}`,
  ];
}
