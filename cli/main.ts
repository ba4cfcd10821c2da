import { CommanderError } from 'commander';
import { InputError, messageOf } from '../shared/core/errors.js';
import { tell } from './output/terminal.js';
import { run } from './program.js';

// A reader such as `head` may leave early; that must not stop a pass half-way.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await run(process.argv.slice(2));
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    tell(`headroom: ${messageOf(error)}`);
    process.exitCode = error instanceof InputError ? 2 : 1;
  }
}
