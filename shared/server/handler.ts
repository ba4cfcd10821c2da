import { CloudEvent, HTTP } from 'cloudevents';
import { describeFailure } from '../cluster/failure.js';
import { InputError, messageOf } from '../core/base/errors.js';
import { type HttpResponse, type MessageHandler, textResponse } from './message.js';
import {
  failedOutcome,
  labelOf,
  logFailures,
  isRetryable,
  mergeOutcomes,
  type Outcome,
  type Reply,
} from '../reconcile/outcome.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { decodeEvents } from './decode.js';
import { CHANGED, type EventHandler, type IncomingEvent, RESYNC } from '../reconcile/event.js';

/** Tells a function's own 503 from that of a gateway with no function behind it. */
export const OUTCOME_HEADER = 'headroom-outcome';

const NOTHING: HttpResponse = { status: 204, headers: {}, body: '' };
const FAILURES_SHOWN = 20;

/**
 * The one exit: every outcome becomes its answer, log lines and metrics here. No closure or `await` in it holds a
 * message or an event, so that the bodies of a burst can be freed while their work waits.
 */
export function createMessageHandler(handler: EventHandler, log: Log, metrics?: Metrics): MessageHandler {
  const observer = (type: string, started: number) => (outcome: Outcome) => {
    const seconds = (performance.now() - started) / 1000;
    log.debug({ type, outcome: labelOf(outcome), seconds }, 'an event was handled');
    metrics?.countEvent(labelOf(outcome), seconds);
    if (type === RESYNC) metrics?.countResync(outcome.failures.length > 0);
    return outcome;
  };
  const handle = (event: IncomingEvent): Promise<Outcome> => {
    const observe = observer(event.type, performance.now());
    try {
      return handler(event).catch(failedOutcome).then(observe);
    } catch (error) {
      return Promise.resolve(observe(failedOutcome(error)));
    }
  };
  const answer = (outcomes: readonly Outcome[]): HttpResponse => responseFor(mergeOutcomes(outcomes), log);
  return (message) => {
    try {
      return Promise.all(decodeEvents(message).map(handle)).then(answer);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      metrics?.countEvent('malformed', 0);
      log.warn({}, messageOf(error));
      return Promise.resolve(textResponse(400, messageOf(error)));
    }
  };
}

function responseFor(outcome: Outcome, log: Log): HttpResponse {
  const { changes, failures, replies } = outcome;
  if (failures.length > 0) {
    logFailures(outcome, log);
    const more = failures.length > FAILURES_SHOWN ? [`and ${failures.length - FAILURES_SHOWN} more`] : [];
    const text = [...failures.slice(0, FAILURES_SHOWN).map(describeFailure), ...more].join('\n');
    // Knative's sources retry a 503, but not a 500.
    const answer = textResponse(isRetryable(outcome) ? 503 : 500, text);
    return { ...answer, headers: { ...answer.headers, [OUTCOME_HEADER]: labelOf(outcome) } };
  }
  if (replies !== undefined) return eventResponse(replies);
  if (changes.length === 0) return NOTHING;
  const data = changes.map(({ namespace, action, reason }) => ({ namespace, action, reason }));
  return eventResponse([{ type: CHANGED, data }]);
}

/** Built from scratch: an extension copied from the request could match the Trigger that delivered it. */
function eventResponse(replies: readonly Reply[]): HttpResponse {
  const events = replies.map(
    ({ type, data }) => new CloudEvent({ type, data, source: '/headroom', datacontenttype: 'application/json' }),
  );
  const [only, second] = events;
  if (only !== undefined && second === undefined)
    return { status: 200, headers: HTTP.binary(only).headers, body: JSON.stringify(only.data) };
  const headers = { 'content-type': 'application/cloudevents-batch+json' };
  return { status: 200, headers, body: JSON.stringify(events) };
}
