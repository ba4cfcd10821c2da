// The spec of Flux's HelmRelease, declared once. A reader picks the fields that it needs.
import * as z from 'zod';
import { isGiven, listOf, optional, scalarText as text } from './objects.js';

export const referenceSchema = z.object({ kind: text, name: text, namespace: text });
export type Reference = z.infer<typeof referenceSchema>;

/** Also the spec of Flux's HelmChart. */
export const chartSpecSchema = z.object({
  chart: z.string(),
  version: text,
  sourceRef: referenceSchema,
  valuesFiles: listOf(z.string()),
  valuesFile: text,
  ignoreMissingValuesFiles: isGiven,
});

export const releaseSpecSchema = z.object({
  releaseName: text,
  targetNamespace: text,
  chart: optional(z.object({ spec: chartSpecSchema })),
  chartRef: optional(referenceSchema),
  values: z.unknown().optional(),
  valuesFrom: listOf(referenceSchema.extend({ valuesKey: text, targetPath: text })),
  postRenderers: isGiven,
  kubeConfig: isGiven,
});
