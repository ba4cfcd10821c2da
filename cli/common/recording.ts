import { appendFileSync, fchmodSync, fstatSync, openSync } from 'node:fs';
import * as z from 'zod';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { isRecord, parseJson, parseWith } from '../../shared/core/base/json.js';
import { decodeEvents } from '../../shared/server/decode.js';
import type { Log } from '../../shared/telemetry/log.js';
import { toMessage, type WireEvent } from '../../shared/server/wire.js';
import { withoutVariables } from '../../shared/core/kube/redact.js';

/** Appends, so that no earlier recording is lost. Only its owner may read the file: pods carry their arguments. */
export function openRecorder(file: string, log: Log): (event: WireEvent) => void {
  let descriptor: number;
  try {
    descriptor = openSync(file, 'a', 0o600);
    if (fstatSync(descriptor).isFile()) fchmodSync(descriptor, 0o600);
  } catch (error) {
    throw new InputError(`cannot record to ${file}: ${messageOf(error)}`);
  }
  return (event) => {
    try {
      appendFileSync(
        descriptor,
        `${JSON.stringify({ headers: event.headers, body: withoutVariables(event.body ?? null) })}\n`,
      );
    } catch (error) {
      log.error({ file }, `an event was not recorded: ${messageOf(error)}`);
    }
  };
}

export interface RecordedEvent {
  readonly line: number;
  readonly event: WireEvent;
}

const PROBLEMS_SHOWN = 10;
/** Of a recorded request's headers only these belong to the event; the rest were about that connection. */
const EVENT_HEADER = /^(ce-[a-z0-9]+|content-type|kn-namespace)$/;

const binarySchema = z.object({
  headers: z.record(z.string(), z.string().regex(/^[\t -~\u0080-\u00ff]*$/, 'not a valid header value')),
  body: z.unknown().optional(),
});

/** Checks every line before any is sent. Throws an InputError that names each broken one. */
export function parseRecording(text: string, file: string): RecordedEvent[] {
  const events: RecordedEvent[] = [];
  const problems: string[] = [];
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (line.trim() === '') continue;
    try {
      events.push({ line: index + 1, event: parseLine(line.trim()) });
    } catch (error) {
      problems.push(`${file}:${index + 1}: ${messageOf(error)}`);
    }
  }
  if (problems.length === 0) return events;
  const more = problems.length > PROBLEMS_SHOWN ? [`and ${problems.length - PROBLEMS_SHOWN} more`] : [];
  const fix = 'Nothing was sent. Each line must be {"headers","body"} or a structured CloudEvent; fix or remove these.';
  throw new InputError([...problems.slice(0, PROBLEMS_SHOWN), ...more, fix].join('\n'));
}

function parseLine(line: string): WireEvent {
  const json = parseJson(z.unknown(), line);
  if (!json.ok) throw new InputError(json.problem);
  const event =
    isRecord(json.value) && 'headers' in json.value
      ? binaryEvent(json.value)
      : { headers: { 'content-type': 'application/cloudevents+json' }, body: line };
  decodeEvents(toMessage(event));
  return event;
}

function binaryEvent(input: unknown): WireEvent {
  const parsed = parseWith(binarySchema, input);
  if (!parsed.ok) throw new InputError(parsed.problem);
  const headers = Object.entries(parsed.value.headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  return { headers: Object.fromEntries(headers.filter(([name]) => EVENT_HEADER.test(name))), body: parsed.value.body };
}
