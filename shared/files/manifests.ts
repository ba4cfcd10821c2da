import { quote } from '../core/base/errors.js';
import { isRecord } from '../core/base/json.js';
import type { Document, FileProblem } from './document.js';
import { isList, unpackLists } from './lists.js';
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

/** Unpacks Lists, and sets aside what is not a Kubernetes object. */
export function manifestsOf({ documents, problems, foundInFolders }: FilesReading): Manifests {
  const found: Manifests = { manifests: [], problems: [...problems], skipped: [] };
  for (const document of documents) {
    const { file, value } = document;
    if (isHelmPullNotice(value)) continue;
    if (foundInFolders.has(file) && !claimsToBeManifest(value))
      found.skipped.push({ file, line: document.lineOf(), message: 'skipped, since it is not a Kubernetes manifest' });
    else for (const item of unpackLists(document)) collect(item, found);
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

function collect(document: Document, found: Manifests): void {
  const { file, value } = document;
  const refuse = (message: string): void => void found.problems.push({ file, line: document.lineOf(), message });
  if (!isRecord(value)) return refuse(`expected a Kubernetes manifest, but found ${excerptOf(value)}`);
  const { apiVersion, kind, items } = value;
  if (!isName(apiVersion) || !isName(kind))
    return refuse(`a manifest needs both apiVersion and kind, but found ${excerptOf(value)}`);
  if (isList(value)) return refuse(`the items of a ${kind} must be a list, but found ${excerptOf(items)}`);
  found.manifests.push({ ...document, apiVersion, kind, value });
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
