import * as z from 'zod';
import { listOf, optional, timeSchema } from './objects.js';

const text = optional(z.string());
const referenceSchema = z.object({ kind: text, namespace: text, name: text, uid: text, fieldPath: text });
const reference = optional(referenceSchema);
const NO_OBJECT = referenceSchema.parse({});
const source = optional(z.object({ host: text }));

function latest(...times: (number | undefined)[]): number | undefined {
  return Math.max(...times.map((time) => time ?? 0)) || undefined;
}

/** A Kubernetes Event, in the core form or in that of events.k8s.io. */
export const eventSchema = z
  .object({
    metadata: z.object({
      name: text,
      namespace: text,
      creationTimestamp: timeSchema,
      managedFields: listOf(z.object({ time: timeSchema })),
    }),
    type: text,
    reason: text,
    message: text,
    note: text,
    involvedObject: reference,
    regarding: reference,
    source,
    deprecatedSource: source,
    eventTime: timeSchema,
    firstTimestamp: timeSchema,
    deprecatedFirstTimestamp: timeSchema,
    lastTimestamp: timeSchema,
    deprecatedLastTimestamp: timeSchema,
    series: optional(z.object({ lastObservedTime: timeSchema })),
  })
  .transform(({ metadata, type, reason, ...event }) => ({
    metadata,
    type,
    reason,
    message: event.message ?? event.note ?? '',
    about: event.involvedObject ?? event.regarding ?? NO_OBJECT,
    host: (event.source ?? event.deprecatedSource)?.host,
    /** These two are by the reporter's clock. The second is absent from some Events that did not repeat. */
    first: event.firstTimestamp ?? event.deprecatedFirstTimestamp ?? event.eventTime,
    last: latest(event.series?.lastObservedTime, event.lastTimestamp, event.deprecatedLastTimestamp),
  }));
export type KubeEvent = z.infer<typeof eventSchema>;
