import { InputError, quote } from '../shared/core/base/errors.js';
import type { EventHandler } from '../shared/reconcile/event.js';
import type { Context } from '../shared/reconcile/context.js';
import { type FunctionSpec, FUNCTION_NAMES, type FunctionName } from '../shared/reconcile/function-spec.js';
import { Pipeline } from '../shared/reconcile/pipeline.js';
import type { Reconciler } from '../shared/reconcile/reconciler.js';
import { ADMIT } from './admit/spec.js';
import { apply } from './apply/index.js';
import { cleanup } from './cleanup/index.js';
import { createDeadLetterHandler, DEAD_LETTER } from './dead-letter/index.js';
import { RESERVE } from './reserve/spec.js';
import { scan } from './scan/index.js';

/** What one process serves when no function is picked. */
export const MAIN_FUNCTIONS: readonly Reconciler[] = [scan, apply, cleanup];

export const FUNCTION_SPECS: Readonly<Record<FunctionName, FunctionSpec>> = {
  scan,
  apply,
  cleanup,
  admit: ADMIT,
  reserve: RESERVE,
  'dead-letter': DEAD_LETTER,
};

export function parseFunctionName(text: string | undefined): FunctionName | undefined {
  const name = FUNCTION_NAMES.find((known) => known === text?.trim());
  if (name !== undefined || !text?.trim()) return name;
  throw new InputError(
    `--function (HEADROOM_FUNCTION) is ${quote(text)}: use one of ${FUNCTION_NAMES.join(', ')}, or leave it out`,
  );
}

export async function createHandler(context: Context, name?: FunctionName): Promise<EventHandler> {
  if (name === 'dead-letter') return createDeadLetterHandler(context);
  // Loaded on demand, since it brings a YAML library that the others can start without.
  if (name === 'reserve') return (await import('./reserve/index.js')).createReserveHandler(context);
  return new Pipeline(
    context,
    MAIN_FUNCTIONS.filter((each) => name === undefined || each.name === name),
  ).handle;
}
