import type { Failure } from '../../shared/cluster/failure.js';
import { LIMIT_LABEL } from '../../shared/core/kube/identity.js';
import { unsafeTalosIn } from '../../shared/core/kube/talos.js';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { type Unchecked, unchecked } from '../../shared/core/protect/extra-evidence.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { acceptsUnsafeTalos, type Settings } from '../../shared/core/settings/settings.js';
import type { Context } from '../../shared/reconcile/context.js';

export interface TalosCheck {
  /** As `ScanInput` takes it. */
  readonly unsafeTalos?: string | null;
  readonly unchecked?: Unchecked;
  readonly failure?: Failure;
}

export async function checkTalos(context: Context, settings: Settings): Promise<TalosCheck> {
  const { items, gaps } = acceptsUnsafeTalos(settings) ? { items: [], gaps: [] } : await context.readNodes();
  const [failure] = gaps;
  if (failure !== undefined) return failure.permanent ? { unchecked: unchecked('Node', failure.message) } : { failure };
  return { unsafeTalos: (context.lastSeen.unsafeTalos = unsafeTalosIn(items.map(({ osImage }) => osImage)) ?? null) };
}

/** The list is long, so it is read only before a first default, and where a resync has seen a change. */
export function needsTalosCheck({ namespace, ours, findings }: Assessment, { lastSeen }: Context): boolean {
  if (ours === undefined && !(LIMIT_LABEL in namespace.labels)) return true;
  const isWithdrawing = ours !== undefined && findings.blockers.length > 0;
  const recorded = readScan(namespace)?.unsafeTalos ?? null;
  return !isWithdrawing && lastSeen.unsafeTalos !== undefined && lastSeen.unsafeTalos !== recorded;
}
