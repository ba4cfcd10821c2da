// An object as a GitOps repository has it.
import type * as z from 'zod';
import { groupBy } from '../../base/group-by.js';
import { isRecord, parseWith } from '../../base/json.js';
import { groupOf } from '../../kube/kinds.js';
import type { Origin } from '../findings/rules.js';
import { Unrenderable } from './step.js';

export interface ManifestObject extends Origin {
  readonly apiVersion: string;
  readonly kind: string;
  readonly value: Readonly<Record<string, unknown>>;
  /** Its own, or the one that its place among the files gives it. */
  readonly namespace: string | undefined;
  /** Where a tool made it: the file of the input from which that began. It tells one cluster's objects from another's. */
  readonly madeFrom?: string | undefined;
}

export function nameIn({ value: { metadata } }: Pick<ManifestObject, 'value'>): string {
  return isRecord(metadata) && typeof metadata.name === 'string' ? metadata.name : '';
}

/** Such as HelmRelease.helm.toolkit.fluxcd.io. */
export function typeOf({ kind, apiVersion }: Pick<ManifestObject, 'kind' | 'apiVersion'>): string {
  return `${kind}.${groupOf(apiVersion)}`;
}

export function identityOf(object: ManifestObject): string {
  return `${typeOf(object)}/${object.namespace}/${nameIn(object)}`;
}

/** Leaves out what is also there as kustomize has built it. */
export function asDeployed<T extends ManifestObject>(objects: readonly T[]): readonly T[] {
  const built = groupBy(
    objects.filter((each) => each.madeFrom !== undefined && nameIn(each) !== ''),
    identityOf,
  );
  return built.size === 0 ? objects : objects.filter((each) => each.madeFrom || !built.has(identityOf(each)));
}

/** An object whose spec is not understood cannot be rendered faithfully. */
export function specOf<T>(object: ManifestObject, schema: z.ZodType<T>): T {
  const parsed = parseWith(schema, object.value.spec ?? {});
  if (parsed.ok) return parsed.value;
  throw new Unrenderable(`the spec of ${object.kind} ${nameIn(object)} is not valid at ${parsed.problem}`);
}
