import * as z from 'zod';
import { listOf, optional } from '../kube/objects.js';
import { parseQuantity, type Quantity } from '../kube/quantity.js';

/** A Kubernetes Event, as far as it can bear witness to a refused pod. */
export interface Warning {
  readonly about: { readonly kind: string; readonly name: string };
  /** Empty for an Event that is not a Warning. */
  readonly message: string;
  /** Milliseconds since the epoch. */
  readonly lastSeen: number;
}

const text = optional(z.string());
const subject = optional(z.object({ kind: text, name: text }));

const eventSchema = z.object({
  metadata: z.object({ name: z.string(), creationTimestamp: text, managedFields: listOf(z.object({ time: text })) }),
  type: text,
  message: text,
  note: text,
  involvedObject: subject,
  regarding: subject,
  firstTimestamp: text,
  lastTimestamp: text,
  deprecatedFirstTimestamp: text,
  deprecatedLastTimestamp: text,
  eventTime: text,
  series: optional(z.object({ lastObservedTime: text })),
});

/** Reads both the core form and that of events.k8s.io. */
export const warningSchema: z.ZodType<Warning> = eventSchema.transform((event) => {
  const about = event.involvedObject ?? event.regarding;
  return {
    // Cut short, because these go into an annotation of limited size and nothing validates them.
    about: { kind: (about?.kind || 'Event').slice(0, 63), name: (about?.name || event.metadata.name).slice(0, 253) },
    message: event.type === 'Warning' ? (event.message ?? event.note ?? '') : '',
    lastSeen: lastSeenOf(event),
  };
});

/** By the API server's clock where it left a trace, since that dates our LimitRange and the reporter's may be wrong. */
function lastSeenOf({ metadata, ...event }: z.infer<typeof eventSchema>): number {
  const times = (...texts: (string | undefined)[]): number[] =>
    texts.map((time) => Date.parse(time ?? '')).filter((time) => !Number.isNaN(time));
  const [created] = times(metadata.creationTimestamp);
  const written = times(...metadata.managedFields.map(({ time }) => time));
  if (written.length > 0) return Math.max(created ?? 0, ...written);

  const [first] = times(event.firstTimestamp, event.deprecatedFirstTimestamp, event.eventTime);
  const repeats = times(event.lastTimestamp, event.deprecatedLastTimestamp, event.series?.lastObservedTime);
  const last = repeats.length > 0 ? Math.max(...repeats) : first;
  if (created === undefined || first === undefined || last === undefined) return last ?? created ?? NaN;
  // kubectl leaves managedFields out of a dump. A wrong clock still measures how long the Event went on.
  return created + Math.max(0, last - first);
}

// Controllers that wrap the server's answer may escape its quotes.
const NAMES_A_LIMIT = [
  /must be less than or equal to memory limit of (\d+(?:\.\d+)?(?:e\d+|[A-Za-z]{1,2})?)/g,
  /\[memory\]\.limits: Invalid value: \\*"([^"\\]{1,64})\\*": must be less than or equal to pod limits of/g,
];
const POD_REQUEST_TOO_SMALL =
  /requests\[memory\]: Invalid value: \\*"[^"\\]{1,64}\\*": must be greater than or equal to aggregate container requests/;

// From 1.37 on the pod-level request is derived from the default requests, and then meets the pod-level limit.
const POD_LIMIT_TOO_SMALL =
  /spec\.resources\.requests: Invalid value: \\*"[^"\\]{1,64}\\*": must be less than or equal to memory limit of/;

/** Whether the message quotes a refusal that a default of this limit would cause. */
export function quotesRefusal(message: string, limit: Quantity): boolean {
  return (
    POD_REQUEST_TOO_SMALL.test(message) ||
    POD_LIMIT_TOO_SMALL.test(message) ||
    NAMES_A_LIMIT.some((pattern) =>
      [...message.matchAll(pattern)].some(([, named = '']) => parseQuantity(named) === limit),
    )
  );
}

/** The request that a refusal quotes, if it quotes one. */
export function refusedRequest(message: string): Quantity | undefined {
  const [, request = ''] = /"([^"\\]{1,64})\\*": must be less than or equal to memory limit of/.exec(message) ?? [];
  return parseQuantity(request);
}
