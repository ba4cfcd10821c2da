import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { identityOf, nameIn } from '../core/audit/gitops/written.js';
import { isRecord } from '../core/base/json.js';
import type { Placed } from './placed.js';

/**
 * Two clusters of a repository may each have their own object of one name, and both must be judged. The last keeps the
 * name, and each other one gets its file added, as in `store (production/store.yaml)`.
 */
export function namesOfTwins(manifests: readonly Placed[], defaultNamespace: string): Map<Placed, string> {
  const [seen, names] = [new Map<string, Placed[]>(), new Map<Placed, string>()];
  for (const manifest of manifests.toReversed()) {
    const { metadata, spec } = manifest.value;
    // With a UID it comes from a cluster, where there is only one.
    if (
      spec === undefined ||
      manifest.kind === 'Namespace' ||
      !nameIn(manifest) ||
      (isRecord(metadata) && metadata.uid)
    )
      continue;
    const key = identityOf({ ...manifest, namespace: manifest.namespace ?? defaultNamespace });
    const later = seen.get(key) ?? [];
    seen.set(key, [manifest, ...later]);
    const fileOf = ({ madeFrom, file }: Placed): string => relative('.', madeFrom ?? file);
    // Were equal ones in two files one finding, a baseline for staging would accept production too.
    const same = later.find((each) => fileOf(each) === fileOf(manifest) && isDeepStrictEqual(each.value.spec, spec));
    const before = later.filter((each) => names.has(each) && fileOf(each) === fileOf(manifest)).length;
    const name = same
      ? names.get(same)
      : `${nameIn(manifest)} (${fileOf(manifest)}${before > 0 ? `, ${before + 1}` : ''})`;
    if (later.length > 0 && name !== undefined) names.set(manifest, name);
  }
  return names;
}
