import { groupBy } from '../../shared/core/base/group-by.js';
import { count } from '../../shared/core/base/text.js';
import { formatQuantity } from '../../shared/core/kube/quantity.js';
import { containerKey, type RequestEntry } from '../../shared/core/settings/values.js';
import { isRaise } from '../../shared/core/size/entries.js';
import type { SizedContainer, SizeReport } from '../../shared/core/size/size.js';
import { type Block, list, section, table, text } from '../output/blocks.js';
import { amountsOf, verdictOn, workloadOf } from '../output/sizes.js';
import { printable } from '../output/terminal.js';

const BAR_WIDTH = 20;

export function sizeBlocks({ source, since, containers }: SizeReport): Block[] {
  const rows = containers
    .filter(({ peak }) => peak !== '')
    .map((each) => [
      each.namespace,
      workloadOf(each),
      each.container,
      each.request,
      each.peak,
      barOf(each),
      each.skipped ? (each.skipped.split(':')[0] ?? '') : `${verdictOn(each)}${each.uncertain ? ' ?' : ''}`,
    ]);
  const raises = containers.filter(isRaise).length;
  const basis = source === 'prometheus' ? `their peak since ${since}` : 'one sample';
  const explained = (words: (each: SizedContainer) => string): string[] =>
    [...groupBy(containers.filter(words), words)].map(([why, alike]) => `${namesOf(alike)}: ${why}.`);
  return [
    ...table(['Namespace', 'Workload', 'Container', 'Request', 'Peak', 'Use', 'Proposed'], rows),
    ...text(
      rows.length > 0 ? '█ is the peak within the request, ▒ the peak above it, and · the request to spare.' : '',
    ),
    ...section('Notes (? is uncertain)', list(explained(({ note }) => note))),
    ...section('Skipped', list(explained(({ skipped }) => skipped))),
    ...text(
      `${raises} of ${count(containers.length, 'container')} would get a higher request, by ${basis}.` +
        (raises > 0 ? ' Add "headroom size -o values" to the chart\'s values, then run "headroom rollout".' : ''),
    ),
  ];
}

function namesOf([first, ...others]: readonly [SizedContainer, ...SizedContainer[]]): string {
  const name = `${first.namespace}/${workloadOf(first)}/${first.container}`;
  return others.length === 0 ? name : `${name} and ${others.length} more`;
}

function barOf(container: SizedContainer): string {
  const { request, peak } = amountsOf(container);
  const within = Math.round((BAR_WIDTH * Math.min(request, peak)) / Math.max(request, peak));
  return peak > request
    ? '█'.repeat(Math.min(within, BAR_WIDTH - 1)).padEnd(BAR_WIDTH, '▒')
    : '█'.repeat(within).padEnd(BAR_WIDTH, '·');
}

/** One entry a line, so that a commit shows what changed. Names are quoted, or YAML would read some as numbers. */
export function toValues(entries: readonly RequestEntry[], { containers }: SizeReport): string {
  const notes = new Map(
    containers
      .filter((each) => isRaise(each) && each.uncertain)
      .map(({ namespace, workload, container, note }) => [containerKey({ namespace, ...workload, container }), note]),
  );
  const lines = entries.map((entry) => {
    const { namespace, kind, name, container, request } = entry;
    const fields = Object.entries({
      namespace,
      workload: `${kind}/${name}`,
      container,
      request: formatQuantity(request),
    });
    const note = notes.get(containerKey(entry));
    const pairs = fields.map(([key, value]) => `${key}: ${printable(JSON.stringify(value))}`);
    return `    - { ${pairs.join(', ')} }${note === undefined ? '' : ` # uncertain: ${note}`}`;
  });
  return ['settings:', lines.length === 0 ? '  requests: []' : '  requests:', ...lines].join('\n');
}
