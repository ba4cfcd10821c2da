import type { Finding, Severity } from '../../../shared/core/audit/index.js';
import { printable, type Style } from '../../output/terminal.js';
import type { Lead } from './lead.js';
import { placeOf } from '../../output/gaps.js';
import { wrapped } from '../../output/wrap.js';

export const SEVERITY_STYLES: Readonly<Record<Severity, Style>> = { error: 'red', warning: 'yellow', info: 'cyan' };

export const LEAD_STYLES: Readonly<Record<Lead['tone'], Style>> = { good: 'green', mixed: 'yellow', bad: 'red' };

/** The command stays on one line, so that it can be copied. */
export function adviceLines(finding: Finding, width: number): string[] {
  const place = placeOf(finding);
  return [
    ...wrapped(`${place === '' ? '' : `${place}: `}${finding.message}`, width, '  '),
    ...wrapped(finding.mend, width, '  '),
    ...(finding.command === undefined ? [] : [`    ${printable(finding.command)}`]),
  ];
}
