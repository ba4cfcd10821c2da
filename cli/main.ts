// A command parses thousands of objects with each schema, which repays compiling it at its first use.
import 'zod/compile';
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { runProgram } from '../shared/server/process.js';
import { tell } from './output/terminal.js';
import { run } from './program.js';

// Some of zod's objects are kept, from which V8 concludes that all will be. It then puts the garbage of every later
// parse straight into its old generation, which doubles the peak of a large audit.
setFlagsFromString('--no-allocation-site-pretenuring');
// Any command but these two lasts seconds, and V8 would spend a third of its CPU time optimizing code too late to help.
if (!['serve', 'watch'].includes(process.argv[2] ?? ''))
  setFlagsFromString(
    process.versions.v8.startsWith('11.') ? '--interrupt-budget=1000000' : '--invocation-count-for-turbofan=30000',
  );

await runProgram(async () => {
  try {
    await run(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}, tell);
