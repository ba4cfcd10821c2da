import * as z from 'zod';
import { groupOf, infoOf, isCustom, type Kind } from '../core/kube/kinds.js';
import { listOf, optional } from '../core/kube/objects.js';

const versionSchema = z.object({ version: z.string() });

/** The answer of `/apis`: each group's versions, the preferred one first. */
export const groupsSchema = z
  .object({
    groups: listOf(
      z.object({ name: z.string(), versions: listOf(versionSchema), preferredVersion: optional(versionSchema) }),
    ),
  })
  .transform(
    ({ groups }) =>
      new Map(
        groups.map(({ name, versions, preferredVersion }) => [
          name,
          [...new Set([preferredVersion ?? [], versions].flat().map(({ version }) => version))],
        ]),
      ),
  );
export type Groups = z.infer<typeof groupsSchema>;

/** Providers add a "+" to it. */
export const minorVersionSchema = z
  .object({ minor: z.string() })
  .transform(({ minor }) => parseInt(minor) || undefined);

/** The API versions under which a kind may be served. A group need not serve each kind in each of its versions. */
export function candidateVersions(kind: Kind, groups: Groups): string[] {
  const { apiVersion } = infoOf(kind);
  const versions = groups.get(groupOf(apiVersion));
  if (versions === undefined) return [];
  return isCustom(kind) ? versions.map((version) => apiVersion + version) : [apiVersion];
}
