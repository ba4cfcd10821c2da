import { stringify } from 'yaml';
import { FUNCTION_SPECS } from '../functions/registry.js';
import { CUSTOM, groupOf, infoOf, isCustom, type Kind, nameOf } from '../shared/core/kube/kinds.js';
import { inCheckout } from './manifests.js';

export const CHART_DATA = inCheckout('deploy/chart/functions.yaml');

/** The functions' specs, in the form from which the chart's templates make sources, Triggers and roles. */
export function chartData(): string {
  const specs = Object.values(FUNCTION_SPECS);
  const functions = specs.map(({ name, watches, resyncsOn, rights }) => [name, { watches, resyncsOn, rights }]);
  const used = specs.flatMap(({ watches, rights }) => [...watches, ...rights.flatMap(({ kinds }) => kinds)]);
  const describe = (kind: Kind): object => {
    const { apiVersion, plural, namespaced, source } = infoOf(kind);
    // A kind with versions is watched only where Helm sees one of them.
    const versions = isCustom(kind) ? CUSTOM.get(kind)?.scanned : kind === 'VerticalPodAutoscaler' ? ['v1'] : undefined;
    return { kind: nameOf(kind), apiVersion, group: groupOf(apiVersion), plural, namespaced, source, versions };
  };
  const data = {
    functions: Object.fromEntries(functions) as object,
    kinds: Object.fromEntries(used.map((kind) => [kind, describe(kind)])),
  };
  const yaml = stringify(data, { aliasDuplicateObjects: false, lineWidth: 0, singleQuote: true });
  return `# Made by "npm run generate" from functions/*/spec.ts. Do not edit.\n${yaml}`;
}
