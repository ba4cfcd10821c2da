import { destination, pino, stdTimeFunctions } from 'pino';
import type { Log } from './log.js';

/** One JSON object a line on stdout, written at once so that a kill loses no reason. */
export function createJsonLog(): Log {
  return pino(
    { base: undefined, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination({ sync: true }),
  );
}
