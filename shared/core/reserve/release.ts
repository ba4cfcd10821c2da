import * as z from 'zod';
import { type Metadata, metadataSchema } from '../objects.js';
import { type NodeGroups, readNodeGroups } from './node-groups.js';

export const RESERVE_ANNOTATION = 'headroom.dev/reserve';
export const KERNEL_OVERHEAD_ANNOTATION = 'headroom.dev/kernel-overhead';

const SUFFIX = '-kubelet-reservations';
const MAX_NAME_LENGTH = 253;
const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;

/** A HelmRelease, as far as reservations go. */
export interface Release {
  readonly metadata: Metadata;
  /** As written in `spec.values`. */
  readonly nodeGroups: unknown;
}

export const releaseSchema: z.ZodType<Release> = z
  .object({
    metadata: metadataSchema,
    spec: z
      .object({ values: z.object({ nodeGroups: z.unknown().optional() }) })
      .optional()
      .catch(undefined),
  })
  .transform(({ metadata, spec }) => ({ metadata, nodeGroups: spec?.values.nodeGroups ?? undefined }));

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
