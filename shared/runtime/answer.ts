import { InputError, messageOf } from '../core/errors.js';
import { decodeEvents, type Message } from './decode.js';
import { CHANGED, type Handler, type IncomingEvent, RESYNC } from './event.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';
import { describeFailure, failedOutcome, mergeOutcomes, type Outcome, type Reply, verdictOf } from './outcome.js';

export interface Answer extends Message {
  readonly status: number;
}

/** Takes a message to the functions, here or over HTTP. */
export type Receiver = (message: Message) => Promise<Answer>;

const NOTHING: Answer = { status: 204, headers: {}, body: '' };
const FAILURES_SHOWN = 20;

export function textAnswer(status: number, text: string): Answer {
  return {
    status,
    headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
    body: `${text}\n`,
  };
}

/** The one exit: every outcome becomes its answer, log lines and metrics here. */
export function createReceiver(handler: Handler, log: Log, metrics?: Metrics): Receiver {
  const handle = async (event: IncomingEvent): Promise<Outcome> => {
    const started = performance.now();
    const outcome = await handler(event).catch((error: unknown) => failedOutcome(error));
    metrics?.countEvent(verdictOf(outcome), (performance.now() - started) / 1000);
    if (event.type === RESYNC) metrics?.countResync(outcome.failures.length > 0);
    return outcome;
  };
  return async (message) => {
    let events: IncomingEvent[];
    try {
      events = decodeEvents(message);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      metrics?.countEvent('malformed', 0);
      log.warn({}, messageOf(error));
      return textAnswer(400, messageOf(error));
    }
    return answerFor(mergeOutcomes(await Promise.all(events.map(handle))), log);
  };
}

function answerFor({ changes, failures, reply }: Outcome, log: Log): Answer | Promise<Answer> {
  if (failures.length > 0) {
    for (const { namespace, message } of failures) log.error({ namespace }, message);
    const more = failures.length > FAILURES_SHOWN ? [`and ${failures.length - FAILURES_SHOWN} more`] : [];
    // Not 500, which Knative's sources do not retry.
    return textAnswer(503, [...failures.slice(0, FAILURES_SHOWN).map(describeFailure), ...more].join('\n'));
  }
  if (reply !== undefined) return eventAnswer(reply);
  if (changes.length === 0) return NOTHING;
  return eventAnswer({
    type: CHANGED,
    data: changes.map(({ namespace, action, reason }) => ({ namespace, action, reason })),
  });
}

/** Built from scratch: an extension copied from the request could match the Trigger that delivered it. */
async function eventAnswer({ type, data }: Reply): Promise<Answer> {
  const { CloudEvent, HTTP } = await import('./cloudevents.js');
  const { headers } = HTTP.binary(new CloudEvent({ type, source: '/headroom', datacontenttype: 'application/json' }));
  return { status: 200, headers, body: JSON.stringify(data) };
}
