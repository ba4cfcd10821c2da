import { isStaleWrite } from '../cluster/api-error.js';
import { readNamespace } from '../cluster/read.js';
import { messageOf } from '../core/errors.js';
import type { Explanation, Notice } from '../core/explain.js';
import type { Namespace } from '../core/objects.js';
import type { Settings } from '../core/settings.js';
import { type Targeting, targetingByRule, targetingOf } from '../core/targets.js';
import { announce } from './announce.js';
import { backOff, type Context } from './context.js';
import { emptyOutcome, type Outcome } from './outcome.js';

const ATTEMPTS = 8;

/** One attempt at one namespace. */
export interface Visit {
  readonly context: Context;
  readonly namespace: Namespace;
  readonly settings: Settings;
  /** Reads whether the namespace is targeted. An unknown answer is recorded as a failure. */
  targeting(): Promise<Targeting>;
  /** Records and logs something that was written. */
  changed(action: string, explanation: Explanation): void;
  failed(message: string): void;
  announce(notice: Notice): Promise<void>;
}

/**
 * Reads the Namespace, then the settings, and leaves the rest of the evidence to `attempt`. In that order, a write
 * with the Namespace's version cannot overtake one that was based on later settings or evidence. Starts again on a
 * stale write, or when `attempt` asks to. Never throws.
 */
export async function visitNamespace(
  context: Context,
  name: string,
  attempt: (visit: Visit) => Promise<'again' | undefined>,
): Promise<Outcome> {
  const { changes } = emptyOutcome();
  for (let attempts = 1; ; attempts++) {
    const outcome: Outcome = { changes, failures: [] };
    try {
      const namespace = await readNamespace(context.cluster, name);
      if (namespace === undefined) return outcome;
      const settings = await context.settings.read();
      if ((await attempt(createVisit(context, namespace, settings, outcome))) === undefined) return outcome;
      if (attempts >= ATTEMPTS) throw new Error('the Namespace keeps changing; the next event or resync tries again');
    } catch (error) {
      if (!isStaleWrite(error) || attempts >= ATTEMPTS) {
        outcome.failures.push({ namespace: name, message: messageOf(error) });
        return outcome;
      }
      await backOff(context, attempts);
    }
  }
}

export function unknownTarget(gap: string): string {
  return `the targets are not all known: ${gap}`;
}

function createVisit(context: Context, namespace: Namespace, settings: Settings, outcome: Outcome): Visit {
  const { name, uid } = namespace;
  const failed = (message: string): void => void outcome.failures.push({ namespace: name, message });
  return {
    context,
    namespace,
    settings,
    failed,
    async targeting() {
      const byRule = targetingByRule(namespace, settings);
      if (byRule !== undefined) return byRule;
      const installs = await context.readInstalls(settings);
      const targeting = targetingOf(namespace, settings, installs);
      if (targeting === 'unknown') installs.gaps.map(unknownTarget).forEach(failed);
      return targeting;
    },
    changed(action, { reason, message }) {
      outcome.changes.push({ namespace: name, action, reason, message });
      context.log.info({ namespace: name, action, reason }, message);
    },
    announce: (notice) =>
      announce(context, { apiVersion: 'v1', kind: 'Namespace', name, namespace: name, uid }, notice),
  };
}
