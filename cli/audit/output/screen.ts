import type { Finding, Severity } from '../../../shared/core/audit/index.js';
import { printable, type Style } from '../../output/terminal.js';
import type { Lead } from './lead.js';
import { placeOf } from './words.js';

export const SEVERITY_STYLES: Readonly<Record<Severity, Style>> = { error: 'red', warning: 'yellow', info: 'cyan' };

export const LEAD_STYLES: Readonly<Record<Lead['tone'], Style>> = { good: 'green', mixed: 'yellow', bad: 'red' };

/** Cuts from the middle, since names differ at both ends. */
export function shortened(text: string, width: number): string {
  const safe = [...printable(text)];
  if (safe.length <= width) return safe.join('');
  const tail = Math.floor((width - 1) / 2);
  return `${safe.slice(0, width - 1 - tail).join('')}…${safe.slice(safe.length - tail).join('')}`;
}

/** Indented lines, broken between words. */
export function wrapped(text: string, width: number, indent = ''): string[] {
  const lines: string[] = [];
  let line = '';
  for (const word of printable(text).split(' ')) {
    if (line !== '' && indent.length + line.length + 1 + word.length > width) {
      lines.push(line);
      line = '';
    }
    line += line === '' ? word : ` ${word}`;
  }
  return [...lines, line].map((each) => indent + each);
}

/** The command stays on one line, so that it can be copied. */
export function adviceLines(finding: Finding, width: number): string[] {
  const place = placeOf(finding);
  return [
    ...wrapped(`${place === '' ? '' : `${place}: `}${finding.message}`, width, '  '),
    ...wrapped(finding.mend, width, '  '),
    ...(finding.command === undefined ? [] : [`    ${printable(finding.command)}`]),
  ];
}
