import type { ManifestObject } from '../core/audit/gitops/written.js';
import { isRecord } from '../core/base/json.js';
import type { Manifest } from '../files/manifests.js';

/** A manifest in one of the namespaces that it is deployed to. */
export type Placed = Manifest & ManifestObject;

/** Nothing, an underscore, or a variable that Flux or a script fills in. */
const PLACEHOLDER = /^_*$|\$\{/;

/** In the namespace that it names itself. */
export function placed(manifest: Manifest): Placed {
  const { metadata } = manifest.value;
  const own = isRecord(metadata) ? metadata.namespace : undefined;
  const namespace = typeof own === 'string' && !PLACEHOLDER.test(own) ? own : undefined;
  return { ...manifest, namespace, line: manifest.lineOf() };
}
