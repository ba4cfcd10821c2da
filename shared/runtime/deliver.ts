import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, messageOf, quote } from '../core/errors.js';
import { type Answer, type Receiver, textAnswer } from './answer.js';
import { toMessage, type WireEvent } from './wire.js';

// Knative's sources retry these, and lost connections, with these waits.
const RETRIED = [0, 404, 425, 429, 502, 503, 504];
const WAITS_MS = [100, 200, 400, 800, 1600];
/** A Knative Service's own default timeout. */
const SINK_DEADLINE_MS = 300_000;

/** Posts to a URL. An answer with status 0 means that none came. */
export function sinkReceiver(sink: string): Receiver {
  const url = URL.canParse(sink) ? new URL(sink) : undefined;
  if (url === undefined || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(`--sink is ${quote(sink)}: use a URL such as http://localhost:8080`);
  }
  if (url.username || url.password) throw new InputError('--sink may not hold a user name or password');
  return async ({ headers, body }) => {
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers: Object.entries(headers).map(([name, value]) => [name, String(value)]),
        body: Buffer.from(body),
        redirect: 'manual',
        signal: AbortSignal.timeout(SINK_DEADLINE_MS),
      });
      return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
    } catch (error) {
      const cause = messageOf(error instanceof Error && error.cause !== undefined ? error.cause : error);
      return textAnswer(0, `no answer from ${url.origin} (${cause || 'connection failed'}); check that the sink is up`);
    }
  };
}

/** Sends one event, retrying as a Knative source would, and gives the last answer. */
export async function deliver(receive: Receiver, event: WireEvent, signal?: AbortSignal): Promise<Answer> {
  const message = toMessage(event);
  let answer = await receive(message);
  for (const wait of WAITS_MS) {
    if (!RETRIED.includes(answer.status)) break;
    await sleep(wait, undefined, { signal }).catch(() => undefined);
    if (signal?.aborted) break;
    answer = await receive(message);
  }
  return answer;
}

export function wasAccepted({ status }: Answer): boolean {
  return status >= 200 && status < 300;
}
