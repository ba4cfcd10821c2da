import { pino, stdTimeFunctions } from 'pino';
import { InputError, quote } from '../core/base/errors.js';
import type { Log } from './log.js';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

/** One JSON object a line. Node writes to a pipe or a file at once, so a kill loses no reason. */
export function createJsonLog(given: string | undefined, stream: NodeJS.WriteStream = process.stdout): Log {
  const level = LOG_LEVELS.find((known) => known === (given?.trim().toLowerCase() || 'info'));
  if (level === undefined)
    throw new InputError(
      `--log-level (HEADROOM_LOG_LEVEL) is ${quote(given ?? '')}: use one of ${LOG_LEVELS.join(', ')}`,
    );
  return pino(
    { level, base: undefined, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    stream,
  );
}
