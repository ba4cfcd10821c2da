import type * as z from 'zod';
import { parseQuantity, type Quantity } from '../kube/quantity.js';
import { eventSchema, type KubeEvent } from '../kube/event.js';

/** A Kubernetes Event, as far as it can bear witness to a refused pod. */
export interface Warning {
  readonly about: { readonly kind: string; readonly name: string };
  /** Empty for an Event that is not a Warning. */
  readonly message: string;
  /** Milliseconds since the epoch. */
  readonly lastSeen: number;
}

export const warningSchema: z.ZodType<Warning> = eventSchema.transform((event) => {
  const { about, metadata, type, message } = event;
  return {
    // Cut short, because these go into an annotation of limited size and nothing validates them.
    about: { kind: (about.kind || 'Event').slice(0, 63), name: (about.name || metadata.name || '').slice(0, 253) },
    message: type === 'Warning' ? message : '',
    lastSeen: lastSeenOf(event),
  };
});

/** By the API server's clock where it left a trace, since that dates our LimitRange and the reporter's may be wrong. */
function lastSeenOf({ metadata, first, last = first }: KubeEvent): number {
  const created = metadata.creationTimestamp;
  const written = metadata.managedFields.flatMap(({ time }) => time ?? []);
  if (written.length > 0) return Math.max(created ?? 0, ...written);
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
