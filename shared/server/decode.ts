import { unescape } from 'node:querystring';
import * as z from 'zod';
import { InputError } from '../core/base/errors.js';
import { isRecord, parseJson, parseWith } from '../core/base/json.js';
import type { IncomingEvent } from '../reconcile/event.js';
import type { Message } from './message.js';

const required = z.string({ error: 'missing' }).min(1, 'missing');
const extension = z.string().optional().catch(undefined);

// The SDK's own reader lets events without a type or source through, and invents ids.
const envelopeSchema = z.object({
  specversion: z.enum(['1.0', '0.3'], { error: 'must be 1.0' }),
  id: required,
  source: required,
  type: required,
  apiversion: extension,
  kind: extension,
  name: extension,
  namespace: extension,
  knativeerrordest: extension,
  knativeerrorcode: extension,
  data: z.unknown().optional(),
});
const ATTRIBUTES = Object.keys(envelopeSchema.shape).filter((name) => name !== 'data');

/** The CloudEvents in a binary, structured or batch message. Throws an InputError that names the cause. */
export function decodeEvents({ headers, body }: Message): IncomingEvent[] {
  const mediaType =
    String(headers['content-type'] ?? '')
      .split(';', 1)[0]
      ?.trim()
      .toLowerCase() ?? '';
  if (mediaType === 'application/cloudevents+json') return [fromStructured(jsonOf(body), 'the event')];
  if (mediaType === 'application/cloudevents-batch+json') {
    const batch = jsonOf(body);
    if (!Array.isArray(batch)) throw new InputError('not a CloudEvent batch: the body must be a JSON array');
    return batch.map((member, index) => fromStructured(member, `event ${index + 1} of the batch`));
  }
  const envelope: Record<string, unknown> = {};
  for (const name of ATTRIBUTES) envelope[name] = decodeHeader(headers[`ce-${name}`]);
  const parsed = parseWith(envelopeSchema, envelope);
  if (!parsed.ok) {
    const fix = 'send ce-specversion, ce-id, ce-source and ce-type, or the content type application/cloudevents+json';
    throw new InputError(`not a CloudEvent: header ce-${parsed.problem}; ${fix}`);
  }
  return [
    { ...parsed.value, data: body === '' ? undefined : mediaType.endsWith('json') ? jsonOf(body) : leniently(body) },
  ];
}

/** The HTTP binding has a receiver unquote a value, then percent-decode it. Knative's Go SDK leaves a lone % as it is. */
function decodeHeader(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const unquoted = /^"(.*)"$/s.exec(value)?.[1]?.replace(/\\(.)/gs, '$1') ?? value;
  return unescape(unquoted);
}

function fromStructured(input: unknown, title: string): IncomingEvent {
  const parsed = parseWith(envelopeSchema, input);
  if (!parsed.ok) throw new InputError(`not a CloudEvent: in ${title}, ${parsed.problem}`);
  if (!isRecord(input) || typeof input.data_base64 !== 'string') return parsed.value;
  return { ...parsed.value, data: leniently(Buffer.from(input.data_base64, 'base64').toString()) };
}

const anything = z.unknown();

function jsonOf(body: string): unknown {
  const parsed = parseJson(anything, body);
  if (parsed.ok) return parsed.value;
  throw new InputError('not a CloudEvent: the body is not valid JSON, although its content type says so');
}

/** Data that was not declared as JSON often is, as with curl's default content type. */
function leniently(body: string): unknown {
  const parsed = parseJson(anything, body);
  return parsed.ok ? parsed.value : body;
}
