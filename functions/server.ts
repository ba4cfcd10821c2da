// The entry of `npm start` and of a bare `headroom serve`: configured by variables alone.
import { InputError, messageOf } from '../shared/core/errors.js';
import { parseSettings, valuesFromVariables } from '../shared/core/settings.js';
import { serve } from './serve.js';

try {
  await serve(parseSettings(valuesFromVariables(process.env)), {}, process.env);
} catch (error) {
  process.stderr.write(`headroom: ${messageOf(error)}\n`);
  process.exitCode = error instanceof InputError ? 2 : 1;
}
