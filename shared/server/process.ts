import { InputError, messageOf } from '../core/base/errors.js';
import { stackOfBug } from '../cluster/stack.js';

/**
 * Runs a program to its exit code. A closed or full stream never stops it, since it may be half-way through a pass.
 * A programming error is printed with its stack, and any other failure with its message alone.
 */
export async function runProgram(program: () => Promise<void>, tell: (message: string) => void): Promise<void> {
  const report = (error: unknown): void => {
    tell(`headroom: ${stackOfBug(error) ?? messageOf(error)}`);
    process.exitCode = error instanceof InputError ? 2 : 1;
  };
  let isOutputLost = false;
  process.stderr.on('error', () => undefined);
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has what it wanted.
    if (error.code === 'EPIPE' || isOutputLost) return;
    isOutputLost = true;
    tell(`headroom: the output cannot be written (${error.message}); the work itself goes on`);
  });
  process.on('exit', () => void (process.exitCode ||= Number(isOutputLost)));
  process.on('uncaughtException', (error) => {
    report(error);
    process.exit();
  });
  await program().catch(report);
}
