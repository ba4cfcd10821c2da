import yoctoSpinner from 'yocto-spinner';
import type { Progress } from '../../shared/reconcile/pipeline.js';
import { tell } from './terminal.js';

const PLAIN_INTERVAL_MS = 3000;

/** A spinner on a terminal; elsewhere a line every few seconds, so that a short pass prints none. */
export async function withProgress<T>(
  title: string,
  unit: string,
  work: (progress: Progress) => Promise<T>,
): Promise<T> {
  // The spinner would exit on Ctrl-C, even where the command wants to finish a step first.
  const handleSignals = process.listenerCount('SIGINT') === 0;
  const spinner = process.stderr.isTTY ? yoctoSpinner({ text: title, handleSignals }).start() : undefined;
  let toldAt = Date.now();
  try {
    return await work((done, total) => {
      const text = `${title}: ${done} of ${total} ${unit}`;
      if (spinner !== undefined) {
        spinner.text = text;
      } else if (Date.now() - toldAt >= PLAIN_INTERVAL_MS) {
        toldAt = Date.now();
        tell(text);
      }
    });
  } finally {
    spinner?.stop();
  }
}
