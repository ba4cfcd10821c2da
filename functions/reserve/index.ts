import { readRequest } from '../../shared/core/reserve/request.js';
import { type EventHandler, RESERVE_REQUESTED } from '../../shared/reconcile/event.js';
import type { Context } from '../../shared/reconcile/context.js';
import { emptyOutcome, type Outcome } from '../../shared/reconcile/outcome.js';
import { Pipeline } from '../../shared/reconcile/pipeline.js';
import { sharedRead } from '../../shared/reconcile/work-queue.js';
import type { InstanceTypes } from '../../shared/core/reserve/instance-types.js';
import { readInstanceTypes } from '../../shared/cluster/instance-types.js';
import { createResultsReconciler } from './results.js';

const CALCULATED = 'dev.headroom.reserve.calculated';
const REJECTED = 'dev.headroom.reserve.rejected';

/** Answers questions, and keeps results beside annotated HelmReleases. No setting bears on it, `--exclude` included. */
export function createReserveHandler(context: Context): EventHandler {
  const readShared = sharedRead(readInstanceTypes);
  const readTypes = (): Promise<InstanceTypes> => readShared('', context.cluster);
  const pipeline = new Pipeline(context, [createResultsReconciler(context, readTypes)]);

  // A refusal is an answer too: as a failure it would be retried, to the same end.
  const answer = async (question: unknown): Promise<Outcome> => {
    const request = readRequest(question);
    const { isRejected, data } = request.answer(request.needsInstanceTypes ? await readTypes() : undefined);
    return { ...emptyOutcome(), replies: [{ type: isRejected ? REJECTED : CALCULATED, data }] };
  };

  return (event) => (event.type === RESERVE_REQUESTED ? answer(event.data) : pipeline.handle(event));
}
