import * as z from 'zod';
import { optional } from './objects.js';
import { parseQuantity, type Quantity } from './quantity.js';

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

/** Reads both the core form and that of events.k8s.io. */
export const warningSchema: z.ZodType<Warning> = z
  .object({
    metadata: z.object({ name: z.string(), creationTimestamp: text }),
    type: text,
    message: text,
    note: text,
    involvedObject: subject,
    regarding: subject,
    firstTimestamp: text,
    lastTimestamp: text,
    eventTime: text,
    series: optional(z.object({ lastObservedTime: text })),
  })
  .transform((event) => {
    const about = event.involvedObject ?? event.regarding;
    const times = [event.series?.lastObservedTime, event.lastTimestamp, event.eventTime, event.firstTimestamp]
      .map((time) => Date.parse(time ?? ''))
      .filter((time) => !Number.isNaN(time));
    return {
      // Cut short, because these go into an annotation of limited size and nothing validates them.
      about: { kind: (about?.kind || 'Event').slice(0, 63), name: (about?.name || event.metadata.name).slice(0, 253) },
      message: event.type === 'Warning' ? (event.message ?? event.note ?? '') : '',
      lastSeen: times.length > 0 ? Math.max(...times) : Date.parse(event.metadata.creationTimestamp ?? ''),
    };
  });

// Controllers that wrap the server's answer may escape its quotes.
const NAMES_A_LIMIT = [
  /must be less than or equal to memory limit of (\d+(?:\.\d+)?(?:e\d+|[A-Za-z]{1,2})?)/g,
  /\[memory\]\.limits: Invalid value: \\*"([^"\\]{1,64})\\*": must be less than or equal to pod limits of/g,
];
const POD_REQUEST_TOO_SMALL =
  /requests\[memory\]: Invalid value: \\*"[^"\\]{1,64}\\*": must be greater than or equal to aggregate container requests/;

/** Whether the message quotes a refusal that a default of this limit would cause. */
export function quotesRefusal(message: string, limit: Quantity): boolean {
  return (
    POD_REQUEST_TOO_SMALL.test(message) ||
    NAMES_A_LIMIT.some((pattern) =>
      [...message.matchAll(pattern)].some(([, named = '']) => parseQuantity(named) === limit),
    )
  );
}
