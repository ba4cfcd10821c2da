// An object as a GitOps repository has it, with the fields by which Flux and Argo CD say what to deploy.
import * as z from 'zod';
import { groupBy } from '../base/group-by.js';
import { isRecord } from '../base/json.js';
import { groupOf } from '../kube/kinds.js';
import { listOf, optional, stringMapSchema } from '../kube/objects.js';
import type { Origin } from './findings/rules.js';

/** An object of a file. */
export interface ManifestObject extends Origin {
  readonly apiVersion: string;
  readonly kind: string;
  readonly value: Readonly<Record<string, unknown>>;
  /** Its own, or the one that its place among the files gives it. */
  readonly namespace: string | undefined;
  /** The folder of which kustomize made it, where it did. */
  readonly builtFrom?: string | undefined;
  /** Whether it is in the folder that the render commands write. */
  readonly isRendered?: boolean;
}

/** Leaves out what is also there in a later form: kustomize changes what was written, and Flux what kustomize made. */
export function asDeployed<T extends ManifestObject>(objects: readonly T[]): readonly T[] {
  const form = ({ isRendered, builtFrom }: T): number => (isRendered ? 2 : Number(builtFrom !== undefined));
  const keyOf = ({ apiVersion, kind, namespace, value }: T): string | undefined => {
    const name = isRecord(value.metadata) ? value.metadata.name : undefined;
    return typeof name === 'string' ? [groupOf(apiVersion), kind, namespace, name].join('/') : undefined;
  };
  const built = groupBy(objects.filter(form), keyOf);
  built.delete(undefined);
  return objects.filter((object) => !built.get(keyOf(object))?.some((each) => form(each) > form(object)));
}

const text = optional(z.union([z.string(), z.number().transform(String)])).catch(undefined);
const isGiven = z
  .unknown()
  .optional()
  .transform((value) => (Array.isArray(value) ? value.length > 0 : Boolean(value)));
const ref = optional(z.object({ kind: text, name: text, namespace: text })).catch(undefined);
export type Reference = z.infer<typeof ref>;
export const markedSchema = z
  .object({ name: text, labels: stringMapSchema.catch({}), annotations: stringMapSchema.catch({}) })
  .catch({ name: undefined, labels: {}, annotations: {} });
const argoSource = z.object({ repoURL: text, path: text, helm: isGiven, kustomize: isGiven, plugin: isGiven });

/** The fields of all four kinds, and of the sources of charts. One that is malformed counts as absent. */
const specSchema = z.object({
  targetNamespace: text,
  releaseName: text,
  chart: optional(z.object({ spec: z.object({ chart: text, version: text, sourceRef: ref }) })).catch(undefined),
  chartRef: ref,
  values: z.unknown().optional(),
  valuesFrom: listOf(z.object({ kind: text, name: text, valuesKey: text, targetPath: text })).catch([]),
  postRenderers: isGiven,
  sourceRef: ref,
  postBuild: optional(z.object({ substituteFrom: listOf(z.object({ kind: text, name: text })).catch([]) })).catch(
    undefined,
  ),
  path: text,
  patches: isGiven,
  components: isGiven,
  source: optional(argoSource).catch(undefined),
  destination: optional(z.object({ namespace: text })).catch(undefined),
  url: text,
  ref: optional(z.object({ tag: text, semver: text })).catch(undefined),
});
type Spec = z.infer<typeof specSchema>;

export interface Declared extends ManifestObject {
  readonly name: string;
  readonly spec: Spec;
}

export function declared(object: ManifestObject): Declared {
  const { name = '' } = markedSchema.parse(object.value.metadata);
  return { ...object, name, spec: specSchema.safeParse(object.value.spec).data ?? specSchema.parse({}) };
}

export const isFluxKustomization = ({ kind, apiVersion }: Pick<ManifestObject, 'kind' | 'apiVersion'>): boolean =>
  kind === 'Kustomization' && groupOf(apiVersion) === 'kustomize.toolkit.fluxcd.io';

export const isArgoApplication = ({ kind, apiVersion }: Pick<ManifestObject, 'kind' | 'apiVersion'>): boolean =>
  (kind === 'Application' || kind === 'ApplicationSet') && groupOf(apiVersion) === 'argoproj.io';
