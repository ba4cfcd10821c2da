import type { KillsReport } from '../../shared/core/kills/kill.js';
import { wrapped } from '../output/wrap.js';
import * as markdown from '../output/markdown.js';
import { table } from '../output/table.js';
import { printable, styled } from '../output/terminal.js';
import {
  describeReadError,
  killerOf,
  fixesOf,
  type Repeat,
  repeatsOf,
  summaryOf,
  suspectRows,
  victimOf,
} from '../output/kills.js';

const PROSE_COLUMNS = 100;
const SUSPECTS = 'Suspects, by the figures of now and not of then';

function titleOf({ times, latest }: Repeat): string {
  const node = latest.node === '' ? '' : ` on ${latest.node}`;
  return `${victimOf(latest)}${node}, killed ${times === 1 ? '' : `${times} times `}by ${killerOf(latest)}`;
}

/** A timeline that ends with what to do, where the terminal leaves it in sight. */
export function toTimeline(report: KillsReport): string {
  const prose = (text: string, indent = ''): string[] => wrapped(text, PROSE_COLUMNS, indent);
  const suspects = suspectRows(report.kills);
  const blocks = [
    ...repeatsOf(report.kills).map((repeat) => [
      repeat.when,
      `  ${styled('bold', titleOf(repeat))}`,
      ...prose(repeat.latest.message, '  '),
    ]),
    suspects.length === 0 ? [] : [`${SUSPECTS}:`, ...table(['NODE', 'POD', 'WHY'], suspects)],
    summaryOf(report).flatMap((line) => prose(line)),
    ...fixesOf(report.kills).map(({ victims, mend, command }) => [
      styled('bold', `What to do for ${victims}:`),
      ...prose(mend, '  '),
      ...(command === undefined ? [] : [`    ${printable(command)}`]),
    ]),
  ];
  return blocks.flatMap((block) => (block.length === 0 ? [] : block.join('\n'))).join('\n\n');
}

export function toMarkdown(report: KillsReport): string {
  const { commandBlock, list, section, text } = markdown;
  const timeline = repeatsOf(report.kills).map((repeat) => [repeat.when, titleOf(repeat), repeat.latest.message]);
  return [
    '# Kills for memory',
    list(summaryOf(report)),
    ...section('Not seen', [list(report.gaps.map(describeReadError))]),
    ...section('Timeline', [markdown.table(['When', 'What', 'The latest'], timeline)]),
    ...section(SUSPECTS, [markdown.table(['Node', 'Pod', 'Why'], suspectRows(report.kills))]),
    ...section(
      'What to do',
      fixesOf(report.kills).flatMap(({ victims, mend, command }) => [
        `### ${text(victims)}`,
        text(mend),
        commandBlock(command),
      ]),
    ),
  ].join('\n\n');
}
