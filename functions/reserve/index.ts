import type { InstanceTypes } from '../../shared/core/reserve/instance-types.js';
import { releaseNameOf } from '../../shared/core/reserve/release.js';
import { readRequest } from '../../shared/core/reserve/request.js';
import { Coalescer } from '../../shared/runtime/coalescer.js';
import type { Context } from '../../shared/runtime/context.js';
import { type Handler, hintOf, RESYNC } from '../../shared/runtime/event.js';
import { emptyOutcome, type Outcome } from '../../shared/runtime/outcome.js';
import { readInstanceTypes } from './instance-types.js';
import { ResultsKeeper } from './keeper.js';

const REQUESTED = 'dev.headroom.reserve.requested';
const CALCULATED = 'dev.headroom.reserve.calculated';
const REJECTED = 'dev.headroom.reserve.rejected';

/** Answers questions, and keeps results beside annotated HelmReleases. No setting bears on it, `--exclude` included. */
export function createReserveHandler(context: Context): Handler {
  const typeReads = new Coalescer<InstanceTypes>();
  const readTypes = (): Promise<InstanceTypes> => typeReads.run('', () => readInstanceTypes(context.cluster));
  const keeper = new ResultsKeeper(context, readTypes);

  // A refusal is an answer too: as a failure it would be retried, to the same end.
  const answer = async (question: unknown): Promise<Outcome> => {
    const request = readRequest(question);
    const { isRejected, data } = request.answer(request.needsInstanceTypes ? await readTypes() : undefined);
    return { ...emptyOutcome(), reply: { type: isRejected ? REJECTED : CALCULATED, data } };
  };

  return async (event) => {
    if (event.type === REQUESTED) return answer(event.data);
    const hint = hintOf(event);
    if (event.type === RESYNC || hint?.kind === 'VirtualMachineClusterInstancetype') return keeper.sweep();
    if (hint?.kind !== 'HelmRelease' && hint?.kind !== 'ConfigMap') return emptyOutcome();
    const release = hint.kind === 'HelmRelease' ? hint.name : releaseNameOf(hint.name);
    return release === undefined ? emptyOutcome() : keeper.visit(hint.namespace, release);
  };
}
