import { isRecord } from '../core/base/json.js';
import type { Document, Path } from './document.js';

/** A document, with each List and each array (as `jq .items` prints one) replaced by its items, to any depth. */
export function unpackLists(document: Document): Document[] {
  const { file, value } = document;
  const itemsAt = (path: Path, items: readonly unknown[], typeMeta?: object): Document[] =>
    items.flatMap((item, index) => {
      const lineOf = (rest: Path = []): number => document.lineOf([...path, index, ...rest]);
      const typed = typeMeta && isRecord(item) ? { ...typeMeta, ...item } : item;
      return item === null ? [] : unpackLists({ file, value: typed, lineOf });
    });
  if (Array.isArray(value)) return itemsAt([], value);
  if (!isList(value)) return [document];
  const { apiVersion, kind, items } = value;
  if (items === null || items === undefined) return [];
  // The API server leaves both fields out of the items of a typed list, such as a PodList.
  const typeMeta = kind === 'List' ? undefined : { apiVersion, kind: kind.replace(/List$/, '') };
  return Array.isArray(items) ? itemsAt(['items'], items, typeMeta) : [document];
}

/** After `unpackLists`, only a List whose items are no list is left. */
export function isList(value: unknown): value is Record<string, unknown> & { kind: string } {
  if (!isRecord(value) || typeof value.kind !== 'string') return false;
  if (value.kind === 'List' || (value.kind.endsWith('List') && 'items' in value)) return true;
  // kubectl applies the items whatever the kind around them is called.
  return Array.isArray(value.items) && value.items.some((item) => isRecord(item) && 'kind' in item);
}
