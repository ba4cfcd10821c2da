import { basename } from 'node:path';
import { quote } from '../core/errors.js';
import { isRecord } from '../core/json.js';
import type { Document, FileProblem, Path } from './document.js';
import type { FilesReading } from './read-files.js';

/** One Kubernetes object: a document, or an item of a List. */
export interface Manifest extends Document {
  readonly apiVersion: string;
  readonly kind: string;
  readonly value: Readonly<Record<string, unknown>>;
}

export interface Manifests {
  readonly manifests: Manifest[];
  readonly problems: FileProblem[];
  /** The documents in folders that are no manifests at all. */
  readonly skipped: FileProblem[];
}

interface TypeMeta {
  readonly apiVersion?: unknown;
  readonly kind?: unknown;
}

/** Unpacks Lists, and sets aside what is not a Kubernetes object. */
export function manifestsOf({ documents, problems, foundInFolders }: FilesReading): Manifests {
  const found: Manifests = { manifests: [], problems: [...problems], skipped: [] };
  for (const document of documents) {
    const { file, value } = document;
    if (isHelmPullNotice(value)) continue;
    if (foundInFolders.has(file) && (!claimsToBeManifest(value) || basename(file) === 'Chart.yaml'))
      found.skipped.push({ file, line: document.lineOf(), message: 'skipped, since it is not a Kubernetes manifest' });
    else collect(document, {}, found);
  }
  return found;
}

/** Places a schema's objection, which begins with a dotted path, at its line, and adds the value found there. */
export function problemIn(document: Document, objection: string): FileProblem {
  const path: string[] = [];
  let [value, rest] = [document.value, objection];
  // Keys may hold dots themselves, so the path is matched against the document rather than split.
  while (typeof value === 'object' && value !== null) {
    const [member] = Object.entries<unknown>({ ...value })
      .filter(([key]) => rest.startsWith(`${key}.`) || rest.startsWith(`${key}: `))
      .sort(([a], [b]) => b.length - a.length);
    if (member === undefined) break;
    path.push(member[0]);
    [value, rest] = [member[1], rest.slice(member[0].length + 1)];
  }
  const lacksValue = rest.startsWith(' ') && !(typeof value === 'string' && rest.includes(quote(value)));
  const message = lacksValue ? `${objection} (found ${excerptOf(value)})` : objection;
  return { file: document.file, line: document.lineOf(path), message };
}

function collect(document: Document, implied: TypeMeta, found: Manifests): void {
  const { file, value } = document;
  const refuse = (message: string): void => void found.problems.push({ file, line: document.lineOf(), message });
  const collectItems = (items: readonly unknown[], path: Path, itemType: TypeMeta): void =>
    items.forEach((item, index) => {
      const lineOf = (rest: Path = []): number => document.lineOf([...path, index, ...rest]);
      if (item !== null) collect({ file, value: item, lineOf }, itemType, found);
    });

  // As `jq .items` prints them.
  if (Array.isArray(value)) return collectItems(value, [], {});
  if (!isRecord(value)) return refuse(`expected a Kubernetes manifest, but found ${excerptOf(value)}`);
  const { apiVersion = implied.apiVersion, kind = implied.kind, items } = value;
  if (!isName(apiVersion) || !isName(kind))
    return refuse(`a manifest needs both apiVersion and kind, but found ${excerptOf(value)}`);
  if (kind !== 'List' && !(kind.endsWith('List') && 'items' in value))
    return void found.manifests.push({ ...document, apiVersion, kind, value });
  // The API server leaves both fields out of the items of a typed list, such as a PodList.
  if (Array.isArray(items))
    return collectItems(items, ['items'], kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -4) });
  if (items !== null && items !== undefined)
    refuse(`the items of a ${kind} must be a list, but found ${excerptOf(items)}`);
}

function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

function claimsToBeManifest(value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => isRecord(item) && 'apiVersion' in item && 'kind' in item);
  return isRecord(value) && ('apiVersion' in value || 'kind' in value);
}

/** `helm template oci://...` may print these two lines above the manifests. */
function isHelmPullNotice(value: unknown): boolean {
  return isRecord(value) && Object.keys(value).join() === 'Pulled,Digest';
}

function excerptOf(value: unknown): string {
  const text = typeof value === 'number' ? String(value) : JSON.stringify(value);
  return text.length > 80 ? `${text.slice(0, 80)}...` : text;
}
