import { unescape } from 'node:querystring';
import { CloudEvent, CONSTANTS, HTTP, ValidationError } from 'cloudevents';
import * as z from 'zod';
import { InputError, messageOf } from '../core/base/errors.js';
import { parseJson, parseWith } from '../core/base/json.js';
import type { IncomingEvent } from '../reconcile/event.js';
import type { Message } from './message.js';

const required = z.string({ error: 'missing' }).min(1, 'missing');
const extension = z.string().optional().catch(undefined);

// The SDK invents an id and a version where they are missing, so their presence is checked first.
const requiredSchema = z.looseObject({
  specversion: z.enum(['1.0', '0.3'], { error: 'must be 1.0' }),
  id: required,
  source: required,
  type: required,
});
const attributesSchema = z.object({
  type: z.string(),
  apiversion: extension,
  kind: extension,
  name: extension,
  namespace: extension,
  knativeerrordest: extension,
  knativeerrorcode: extension,
});
const violationSchema = z.object({ instancePath: z.string(), message: z.string() });

/** The CloudEvents in a binary, structured or batch message. Throws an InputError that names the cause. */
export function decodeEvents({ headers, body }: Message): IncomingEvent[] {
  const [contentType = ''] = String(headers['content-type'] ?? '').split(';', 1);
  const mediaType = contentType.trim().toLowerCase();
  if (mediaType === CONSTANTS.MIME_CE_JSON) return [fromStructured(jsonOf(body), 'the event')];
  if (mediaType === CONSTANTS.MIME_CE_BATCH) {
    const batch = jsonOf(body);
    if (!Array.isArray(batch)) throw new InputError('not a CloudEvent batch: the body must be a JSON array');
    return batch.map((member, index) => fromStructured(member, `event ${index + 1} of the batch`));
  }
  const attributes = fromHeaders(headers);
  // The SDK's own parser takes JSON that begins with a space for a string.
  const data = body === '' ? undefined : mediaType.endsWith('json') ? jsonOf(body) : leniently(body);
  return [{ ...attributes, data }];
}

function fromHeaders(all: Message['headers']): IncomingEvent {
  const headers: Record<string, string> = {};
  for (const name in all) if (name.startsWith('ce-')) headers[name] = decodeHeader(name, String(all[name]));
  const { 'ce-specversion': specversion, 'ce-id': id, 'ce-source': source, 'ce-type': type } = headers;
  const parsed = parseWith(requiredSchema, { specversion, id, source, type });
  if (!parsed.ok) {
    const fix = 'send ce-specversion, ce-id, ce-source and ce-type, or the content type application/cloudevents+json';
    throw new InputError(`not a CloudEvent: header ce-${parsed.problem}; ${fix}`);
  }
  return attributesOf(() => HTTP.toEvent({ headers, body: undefined }), 'the headers');
}

function fromStructured(input: unknown, title: string): IncomingEvent {
  const parsed = parseWith(requiredSchema, input);
  if (!parsed.ok) throw new InputError(`not a CloudEvent: in ${title}, ${parsed.problem}`);
  const { data, data_base64: encoded, ...attributes } = parsed.value;
  return {
    ...attributesOf(() => new CloudEvent(attributes, false), title),
    data: typeof encoded === 'string' ? leniently(Buffer.from(encoded, 'base64').toString()) : data,
  };
}

/** Has the SDK decode an event and validate it against the specification. */
function attributesOf(decode: () => unknown, title: string): IncomingEvent {
  try {
    const event = decode();
    if (event instanceof CloudEvent) event.validate();
    return attributesSchema.parse(event);
  } catch (error) {
    const violation = error instanceof ValidationError && violationSchema.safeParse(error.errors?.[0]).data;
    const cause = violation ? `${violation.instancePath.slice(1)} ${violation.message}` : messageOf(error);
    throw new InputError(`not a CloudEvent: in ${title}, ${cause.slice(0, 200)}`);
  }
}

/** The HTTP binding has a receiver unquote a value, then percent-decode it. Knative's Go SDK leaves a lone % as it is. */
function decodeHeader(name: string, value: string): string {
  const unquoted = /^"(.*)"$/s.exec(value)?.[1]?.replace(/\\(.)/gs, '$1') ?? value;
  // Few senders encode a URI a second time, and decoding it would leave no valid one.
  return name === 'ce-source' || name === 'ce-dataschema' ? unquoted : unescape(unquoted);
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
