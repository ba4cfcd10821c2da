import { stringify } from 'yaml';

/** Quotes whatever kubectl's YAML 1.1 would take for a number or a boolean, and folds no line. */
export function toYaml(manifest: object): string {
  return stringify(manifest, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
}
