import * as z from 'zod';
import { quote } from '../base/errors.js';
import { parseQuantity, type Quantity, roundAsStored } from './quantity.js';

/** Kubernetes reads null as absent, and templates often leave a key with no value. */
export function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

export function listOf<T>(schema: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(schema)
    .nullish()
    .transform((value) => value ?? []);
}

export function mapOf<T>(schema: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z
    .record(z.string(), schema)
    .nullish()
    .transform((value) => value ?? {});
}

/** In a file, YAML makes a number or a boolean of a version or a name that has no quotes. */
export const scalarText = optional(z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** For a field of which only its presence matters. An empty list counts as absent. */
export const isGiven = z
  .unknown()
  .optional()
  .transform((value) => (Array.isArray(value) ? value.length > 0 : Boolean(value)));

/** Milliseconds since the epoch. */
export const timeSchema = optional(z.string()).transform((text) => Date.parse(text ?? '') || undefined);

/** From a string or a number, null being zero. */
export const exactQuantitySchema: z.ZodType<Quantity> = z
  .union([z.string(), z.number(), z.null()], { error: 'expected a quantity' })
  .transform((input, context) => {
    const value = parseQuantity(String(input ?? 0));
    if (value !== undefined) return value;
    context.addIssue({ code: 'custom', message: `${quote(String(input))} is not a quantity`, input });
    return z.NEVER;
  });

/** A quantity as the API server would store it. */
export const quantitySchema: z.ZodType<Quantity> = exactQuantitySchema.transform(roundAsStored);

export type ResourceList = Readonly<Record<string, Quantity>>;
export const resourceListSchema: z.ZodType<ResourceList> = mapOf(quantitySchema);
export const stringMapSchema = mapOf(
  z
    .string()
    .nullable()
    .transform((value) => value ?? ''),
);

const ownerSchema = z.object({
  apiVersion: optional(z.string()),
  kind: z.string(),
  name: z.string(),
  uid: optional(z.string()),
  controller: optional(z.boolean()),
});
export type Owner = z.infer<typeof ownerSchema>;

export const metadataSchema = z.object({
  name: z.string(),
  namespace: optional(z.string()),
  uid: optional(z.string()),
  resourceVersion: optional(z.string()),
  creationTimestamp: optional(z.string()),
  deletionTimestamp: optional(z.string()),
  labels: stringMapSchema,
  annotations: stringMapSchema,
  ownerReferences: listOf(ownerSchema),
});
export type Metadata = z.infer<typeof metadataSchema>;

export function controllerOf(metadata: Pick<Metadata, 'ownerReferences'>): Owner | undefined {
  return metadata.ownerReferences.find((owner) => owner.controller === true);
}

/** A Namespace is its metadata: nothing in its spec or status matters beyond `deletionTimestamp`. */
export type Namespace = Metadata;
export const namespaceSchema: z.ZodType<Namespace> = z
  .object({ metadata: metadataSchema })
  .transform(({ metadata }) => metadata);

export const configMapSchema = z.object({ metadata: metadataSchema, data: stringMapSchema });
export type ConfigMap = z.infer<typeof configMapSchema>;

/** Keys to set on a Namespace; null removes one. */
export interface NamespacePatch {
  readonly labels: Readonly<Record<string, string | null>>;
  readonly annotations: Readonly<Record<string, string | null>>;
}

/** Leaves out what is already so; undefined when nothing is left to write. */
export function changesOnly(namespace: Namespace, wanted: NamespacePatch): NamespacePatch | undefined {
  const differing = (part: keyof NamespacePatch): [string, string | null][] =>
    Object.entries(wanted[part]).filter(([key, value]) => (namespace[part][key] ?? null) !== value);
  const labels = differing('labels');
  const annotations = differing('annotations');
  if (labels.length + annotations.length === 0) return undefined;
  return { labels: Object.fromEntries(labels), annotations: Object.fromEntries(annotations) };
}

/** Only these keys of some labels or annotations. */
export function pick(map: Readonly<Record<string, string>>, keys: readonly string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => keys.includes(key)));
}
