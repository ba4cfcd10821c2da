import type { Failure } from '../../shared/cluster/failure.js';
import type { Listing } from '../../shared/cluster/read.js';
import type { Node } from '../../shared/core/kube/node.js';
import { unsafeTalosIn } from '../../shared/core/kube/talos.js';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { type Unchecked, unchecked } from '../../shared/core/protect/extra-evidence.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { acceptsUnsafeTalos, type Settings } from '../../shared/core/settings/settings.js';
import { type Context, logOnce } from '../../shared/reconcile/context.js';
import type { Reconciliation } from '../../shared/reconcile/reconciliation.js';
import { hasDefault } from '../../shared/core/protect/observe.js';

export interface TalosCheck {
  /** As `ScanInput` takes it. */
  readonly unsafeTalos?: string | null;
  readonly unchecked?: Unchecked;
  readonly failure?: Failure;
}

const NO_NODES: Listing<Node> = { items: [], gaps: [] };

export function checkTalos(nodes: Listing<Node>, settings: Settings, context: Context): TalosCheck {
  const { items, gaps } = acceptsUnsafeTalos(settings) ? NO_NODES : nodes;
  const [failure] = gaps;
  if (failure !== undefined) return failure.permanent ? { unchecked: unchecked('Node', failure.message) } : { failure };
  return { unsafeTalos: (context.lastSeen.unsafeTalos = unsafeTalosIn(items.map(({ osImage }) => osImage)) ?? null) };
}

/** The list is long, so it is read only before a first default, and where a resync has seen a change. */
function needsTalosCheck({ namespace, managed, findings }: Assessment, { lastSeen }: Context): boolean {
  if (!hasDefault(namespace, managed)) return true;
  const isWithdrawing = managed !== undefined && findings.blockers.length > 0;
  const recorded = readScan(namespace)?.unsafeTalos ?? null;
  return !isWithdrawing && lastSeen.unsafeTalos !== undefined && lastSeen.unsafeTalos !== recorded;
}

export async function withTalos(assessment: Assessment, reconciliation: Reconciliation): Promise<Assessment> {
  const { context, settings } = reconciliation;
  if (!needsTalosCheck(assessment, context)) return assessment;
  const check = checkTalos(acceptsUnsafeTalos(settings) ? NO_NODES : await context.readNodes(), settings, context);
  logOnce(check.unchecked ? [check.unchecked] : [], context);
  if (check.failure === undefined) return { ...assessment, unsafeTalos: check.unsafeTalos };
  reconciliation.failed([{ ...check.failure, message: `the scan is partial: ${check.failure.message}` }]);
  const { findings } = assessment;
  return { ...assessment, findings: { ...findings, gaps: [...findings.gaps, check.failure.message] } };
}
