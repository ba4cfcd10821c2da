// The entry of `npm start` and of a bare `headroom serve`: configured by variables alone.
import { parseSettings, valuesFromVariables } from '../shared/core/settings/settings.js';
import { runProgram } from '../shared/server/process.js';
import { serve } from './serve.js';

await runProgram(
  async () => serve(parseSettings(valuesFromVariables(process.env)), {}, process.env),
  (message) => process.stderr.write(`${message}\n`),
);
