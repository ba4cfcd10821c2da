import type { Failure } from '../../shared/cluster/failure.js';
import type { Change, Outcome } from '../../shared/reconcile/outcome.js';
import { compareText, count } from '../../shared/core/base/text.js';
import { table } from './table.js';
import { print, printable, type Style, tell } from './terminal.js';

export const STATUS_STYLES: Readonly<Partial<Record<Change['action'] | 'disabled', Style>>> = {
  protected: 'green',
  held: 'yellow',
  foreign: 'yellow',
  invalid: 'red',
  refused: 'red',
};

const NAMED_NAMESPACES = 3;
const FAILURES_SHOWN = 12;

export function sortedChanges({ changes }: Outcome): Change[] {
  return changes.toSorted((a, b) => compareText(a.namespace, b.namespace));
}

/** What was written and why. Scans are steps on the way, and show only in JSON. */
export function printChanges(outcome: Outcome): void {
  const changes = sortedChanges(outcome).filter(({ action }) => action !== 'scanned');
  if (changes.length === 0) return;
  const rows = changes.map(({ namespace, action, reason }) => [
    namespace,
    { text: action, style: STATUS_STYLES[action] },
    reason,
  ]);
  print(...table(['NAMESPACE', 'ACTION', 'REASON'], rows), '');
  for (const { namespace, action, reason, message } of changes) {
    if (reason === 'WriteRefused' || action === 'withdrawn' || (action !== 'protected' && action in STATUS_STYLES))
      print(printable(`${namespace}: ${message}`), '');
  }
}

/** Tells each cause once, however many namespaces it hit, and sets the exit code. */
export function reportFailures(failures: readonly Failure[]): void {
  const causes = new Map<string, { message: string; namespaces: string[] }>();
  for (const { namespace, stack, message } of failures) {
    const key =
      namespace === undefined ? message : message.replaceAll(` in ${namespace}:`, ':').replaceAll(`"${namespace}"`, '');
    const cause = causes.get(key) ?? { message: stack ?? message, namespaces: [] };
    if (namespace !== undefined) cause.namespaces.push(namespace);
    causes.set(key, cause);
  }
  for (const { message, namespaces } of [...causes.values()].slice(0, FAILURES_SHOWN)) {
    const others = namespaces.length - NAMED_NAMESPACES;
    const where = namespaces.slice(0, NAMED_NAMESPACES).join(', ') + (others > 0 ? ` and ${others} more` : '');
    tell(`headroom: ${where === '' ? '' : `${where}: `}${message}`);
  }
  if (causes.size > FAILURES_SHOWN)
    tell(`headroom: ${count(causes.size - FAILURES_SHOWN, 'more failure')}; -o json lists them all`);
  if (causes.size > 0) process.exitCode = 1;
}
