import { describeBlocker } from '../../shared/core/explain.js';
import type { NamespaceStatus } from '../../shared/core/status.js';
import { STATUS_STYLES } from './outcome.js';
import { table } from './table.js';

const SHOWN = 5;

export function statusTable(namespaces: readonly NamespaceStatus[]): string[] {
  const rows = namespaces.map(({ name, status, limit, reason, mend, before }) => [
    name,
    { text: status, style: STATUS_STYLES[status] },
    limit ?? '-',
    reason ?? '',
    mend === undefined ? '' : `${before === undefined ? '' : 'fix the blocker, then: '}${mend}`,
  ]);
  return table(['NAMESPACE', 'STATUS', 'LIMIT', 'REASON', 'MEND'], rows);
}

/** What does not fit in a row. Not yet printable. */
export function statusDetails({ name, reason, message, blockers, before }: NamespaceStatus): string[] {
  if (reason === undefined || reason === 'AwaitingScan') return [];
  const lines = blockers.map(
    (blocker) =>
      `${describeBlocker(blocker)}${blocker.pods?.length ? `; pods: ${firstFew(blocker.pods).join(', ')}` : ''}`,
  );
  const causes =
    before === undefined ? [message ?? '', ...firstFew(lines)] : [...firstFew(lines), `To mend it, ${before}.`];
  return [`${name}:`, ...causes.map((line) => `  ${line}`), ''];
}

function firstFew(items: readonly string[]): string[] {
  return [...items.slice(0, SHOWN), ...(items.length > SHOWN ? [`and ${items.length - SHOWN} more`] : [])];
}
