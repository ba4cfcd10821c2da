import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { runProgram } from '../shared/server/process.js';
import { tell } from './output/terminal.js';
import { run } from './program.js';

// Some of zod's objects are kept, from which V8 concludes that all will be. It then puts the garbage of every later
// parse straight into its old generation, which doubles the peak of a large audit.
setFlagsFromString('--no-allocation-site-pretenuring');

await runProgram(async () => {
  try {
    await run(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}, tell);
