import { isStaleWrite } from '../cluster/api-error.js';
import type { Context } from './context.js';

export const MAX_ATTEMPTS = 8;

/** Runs `attempt` again after a stale write, waiting longer each time. It must begin with a fresh read. */
export async function retryOnConflict<T>(context: Context, attempt: () => Promise<T>): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isStaleWrite(error) || attempts >= MAX_ATTEMPTS) throw error;
      await context.pause(8 * 2 ** attempts);
    }
  }
}
