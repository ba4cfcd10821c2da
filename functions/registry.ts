import { InputError, quote } from '../shared/core/errors.js';
import type { Context } from '../shared/runtime/context.js';
import type { Handler } from '../shared/runtime/event.js';
import type { NamespaceFunction } from '../shared/runtime/namespace-function.js';
import { apply } from './apply/index.js';
import { cleanup } from './cleanup/index.js';
import { createDeadLetterHandler } from './dead-letter/index.js';
import { Pipeline } from './pipeline.js';
import { scan } from './scan/index.js';

/** What one process serves when no function is picked. */
export const MAIN_FUNCTIONS: readonly NamespaceFunction[] = [scan, apply, cleanup];

export const FUNCTION_NAMES = ['scan', 'apply', 'cleanup', 'admit', 'reserve', 'dead-letter'] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

export function parseFunctionName(text: string | undefined): FunctionName | undefined {
  const name = FUNCTION_NAMES.find((known) => known === text?.trim());
  if (name !== undefined || !text?.trim()) return name;
  throw new InputError(
    `--function (HEADROOM_FUNCTION) is ${quote(text)}: use one of ${FUNCTION_NAMES.join(', ')}, or leave it out`,
  );
}

export function createHandler(context: Context, name?: FunctionName): Handler {
  if (name === 'dead-letter') return createDeadLetterHandler(context.log);
  if (name === 'reserve') {
    const loading = import('./reserve/index.js').then(({ createReserveHandler }) => createReserveHandler(context));
    return async (event) => (await loading)(event);
  }
  return new Pipeline(
    context,
    MAIN_FUNCTIONS.filter((each) => name === undefined || each.name === name),
  ).handle;
}
