import type { KillsReport } from '../../shared/core/kills/kill.js';
import { type Block, command, list, section, table, text } from '../output/blocks.js';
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

const SUSPECTS = 'Suspects, by the figures of now and not of then';

function titleOf({ times, latest }: Repeat): string {
  const node = latest.node === '' ? '' : ` on ${latest.node}`;
  return `${victimOf(latest)}${node}, killed ${times === 1 ? '' : `${times} times `}by ${killerOf(latest)}`;
}

/** A timeline that ends with what to do, where a terminal leaves it in sight. */
export function timelineOf(report: KillsReport): Block[] {
  return [
    ...repeatsOf(report.kills).flatMap((repeat) =>
      section(repeat.when, [...text(titleOf(repeat), 'bold'), ...text(repeat.latest.message)]),
    ),
    ...section(SUSPECTS, table(['Node', 'Pod', 'Why'], suspectRows(report.kills))),
    ...list(summaryOf(report)),
    ...fixesOf(report.kills).flatMap(({ victims, mend, command: line }) =>
      section(`What to do for ${victims}:`, [...text(mend), ...command(line)]),
    ),
  ];
}

/** A terminal gets the gaps on stderr, but a document must carry them. */
export function documentOf(report: KillsReport): Block[] {
  return section('Kills for memory', [
    ...section('Not seen', list(report.gaps.map(describeReadError))),
    ...timelineOf(report),
  ]);
}
