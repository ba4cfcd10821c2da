import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, messageOf } from '../core/base/errors.js';
import { decodeText } from '../core/base/text.js';
import { describeProblem, type Document, type Reading } from './document.js';
import { readJsonDocuments } from './json-documents.js';
import { readYamlDocuments } from './yaml-documents.js';

const MAX_MEBIBYTES = 256;
export const MAX_BYTES = MAX_MEBIBYTES * 2 ** 20;
export const MANIFEST_NAME = /\.(ya?ml|json|jsonl|ndjson)$/i;

export interface FilesReading extends Reading {
  /** The files that were found in a folder rather than named, where unrelated YAML is to be expected. */
  readonly foundInFolders: ReadonlySet<string>;
}

type IsLeftOut = (path: string) => boolean;

export function parseDocuments(text: string, file: string): Reading {
  const plain = text.replace(/\r\n?/g, '\n').replace(/^\ufeff/gm, '');
  return readJsonDocuments(plain, file) ?? readYamlDocuments(plain, file);
}

/**
 * Reads files, folders and `-` for stdin. Throws an InputError only for a missing path or too much input. `isLeftOut` is
 * asked about each entry of a folder.
 */
export async function readDocuments(
  paths: readonly string[],
  isLeftOut: IsLeftOut = () => false,
): Promise<FilesReading> {
  const foundInFolders = new Set<string>();
  const files = new Map<string, number>();
  const seen = new Set<string>();
  for (const path of paths) {
    for await (const { file, size } of filesAt(path, seen, isLeftOut)) {
      files.set(file, size);
      if (file !== path) foundInFolders.add(file);
    }
  }
  // Sizes are added up first, so that the refusal comes before any parsing.
  if ([...files.values()].reduce((sum, size) => sum + size, 0) > MAX_BYTES) throw tooLarge();

  const readings: Reading[] = [];
  let budget = MAX_BYTES;
  for (const path of files.keys()) {
    const bytes = await readBytes(path, budget);
    budget -= bytes.length;
    const file = path === '-' ? 'stdin' : path;
    try {
      const text = decodeText(bytes);
      const isSettings = foundInFolders.has(file) && isCommentedSettings(file, text);
      readings.push(
        isSettings ? { documents: [{ file, value: {}, lineOf: () => 1 }], problems: [] } : parseDocuments(text, file),
      );
    } catch (error) {
      readings.push({ documents: [], problems: [{ file, message: messageOf(error) }] });
    }
  }
  return {
    documents: readings.flatMap(({ documents }) => documents),
    problems: readings.flatMap(({ problems }) => problems),
    foundInFolders,
  };
}

/** Such as a tsconfig.json. It cannot be parsed, and counts as a document that is no manifest. */
function isCommentedSettings(file: string, text: string): boolean {
  return /\.json$/i.test(file) && /(?:^|\s)\/[/*]/.test(text) && !text.includes('apiVersion');
}

/** For input that is of no use in part: any bad document is an InputError. */
export async function readAllDocuments(paths: readonly string[]): Promise<Document[]> {
  const { documents, problems } = await readDocuments(paths);
  if (problems.length > 0) throw new InputError(problems.map(describeProblem).join('\n'));
  return documents;
}

/** A file's text, or stdin's for `-`, however it was saved. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path, MAX_BYTES);
  try {
    return decodeText(bytes);
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
}

async function* filesAt(
  path: string,
  seen: Set<string>,
  isLeftOut: IsLeftOut,
  isNamed = true,
): AsyncGenerator<{ file: string; size: number }, void, undefined> {
  if (path === '-') return yield { file: path, size: 0 };
  const info = await stat(path).catch((error: unknown) => {
    // A dangling link in a folder matters only when it was meant to be a manifest.
    if (isNamed || MANIFEST_NAME.test(path)) throw unreadable(path, error);
  });
  // Links can lead to one file twice, or in a circle. A pipe has no real path.
  const identity = await realpath(path).catch(() => path);
  if (info === undefined || seen.has(identity)) return;
  if (info.isDirectory()) {
    seen.add(identity);
    const names = await readdir(path).catch((error: unknown) => Promise.reject(unreadable(path, error)));
    for (const name of names.filter((each) => !each.startsWith('.')).sort())
      if (!isLeftOut(join(path, name))) yield* filesAt(join(path, name), seen, isLeftOut, false);
  } else if (isNamed || (info.isFile() && MANIFEST_NAME.test(path))) {
    seen.add(identity);
    yield { file: path, size: info.size };
  }
}

async function readBytes(path: string, budget: number): Promise<Buffer> {
  const stream: AsyncIterable<Buffer> =
    path === '-' ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 20 });
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      if ((size += chunk.length) > budget) break;
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  if (size > budget) throw tooLarge();
  return Buffer.concat(chunks);
}

function unreadable(path: string, error: unknown): InputError {
  return new InputError(
    `cannot read ${path}: ${messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/s, '$1')}; check the path`,
  );
}

function tooLarge(): InputError {
  return new InputError(`the input is larger than ${MAX_MEBIBYTES} MiB; split it, or name fewer files`);
}
