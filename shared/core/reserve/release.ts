import * as z from 'zod';
import { quote } from '../base/errors.js';
import { releaseSpecSchema } from '../kube/helm-release.js';
import { type Metadata, metadataSchema, optional } from '../kube/objects.js';
import { mapSchema } from './input.js';
import { type NodeGroups, readNodeGroups } from './node-groups.js';
import { groupIn, groupOfPool, type Pool, poolOf } from './pool.js';

export const RESERVE_ANNOTATION = 'headroom.dev/reserve';
export const KERNEL_OVERHEAD_ANNOTATION = 'headroom.dev/kernel-overhead';

const SUFFIX = '-kubelet-reservations';
const MAX_NAME_LENGTH = 253;
const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;

/** Cozystack's API passes an application's annotations on to its release under this prefix, and in no other way. */
const COZYSTACK_PREFIX = 'apps.cozystack.io-';

/** A HelmRelease, as far as reservations go. */
export interface Release {
  readonly metadata: Metadata;
  /** As written in `spec.values`, or the one group of a pool. */
  readonly nodeGroups: unknown;
  readonly pool: Pool | undefined;
}

export const releaseSchema: z.ZodType<Release> = z
  .object({ metadata: metadataSchema, spec: optional(releaseSpecSchema.pick({ values: true })).catch(undefined) })
  .transform(({ metadata, spec }) => {
    const values = mapSchema.safeParse(spec?.values).data;
    const pool = poolOf(metadata.name, values);
    // Only these two are kept, since kubectl keeps a second copy of all the values in an annotation.
    const annotations = [RESERVE_ANNOTATION, KERNEL_OVERHEAD_ANNOTATION].flatMap((key) => {
      const value = metadata.annotations[key] ?? metadata.annotations[COZYSTACK_PREFIX + key];
      return value === undefined ? [] : [[key, value] as const];
    });
    return {
      metadata: { ...metadata, annotations: Object.fromEntries(annotations) },
      nodeGroups: pool ? { [pool.name]: groupIn(values) } : (values?.nodeGroups ?? undefined),
      pool,
    };
  });

/** The entries of its `nodeGroups` that one of these releases has taken over, each with that release's name. */
export function movedGroups({ metadata, nodeGroups }: Release, releases: readonly Release[]): Map<string, string> {
  const groups = mapSchema.safeParse(nodeGroups).data ?? {};
  return new Map(
    releases.flatMap(({ pool, metadata: { namespace, name } }) => {
      const group = pool && namespace === metadata.namespace ? groupOfPool(pool, metadata.name) : undefined;
      return group !== undefined && groups[group] ? [[group, name] as const] : [];
    }),
  );
}

export function describeMove(group: string, release: string): string {
  return `node group ${quote(group)} is left out: the pool is now the release ${release}, so this entry is stale`;
}

export function asksForReservations({ metadata }: Release): boolean {
  return metadata.annotations[RESERVE_ANNOTATION] === 'true';
}

export function groupsOfRelease({ metadata, nodeGroups }: Release): NodeGroups {
  return readNodeGroups(nodeGroups ?? {}, metadata.annotations[KERNEL_OVERHEAD_ANNOTATION]);
}

/** The name of a release's ConfigMap. Undefined for what names no release, or leaves no room for the suffix. */
export function resultsNameOf(release: string): string | undefined {
  return OBJECT_NAME.test(release) && release.length + SUFFIX.length <= MAX_NAME_LENGTH ? release + SUFFIX : undefined;
}

export function releaseNameOf(configMap: string): string | undefined {
  return configMap.endsWith(SUFFIX) ? configMap.slice(0, -SUFFIX.length) : undefined;
}
