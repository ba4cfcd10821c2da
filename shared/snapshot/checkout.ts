// What the disk says of a repository, beyond its manifests.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { RENDERED_FOLDER, stampIn } from '../core/audit/render-commands.js';
import { readText } from '../files/read-files.js';
import { foldersAbove } from './kustomize.js';

/** The URLs of the git checkouts in which these paths lie. Without git there are none. */
export async function readRemotes(paths: readonly string[]): Promise<string[]> {
  const roots = paths.flatMap(
    (path) => [path, ...foldersAbove(path)].find((folder) => existsSync(join(folder, '.git'))) ?? [],
  );
  const lists = await pMap(new Set(roots), (root) =>
    promisify(execFile)('git', ['-C', root, 'remote', '-v']).then(
      ({ stdout }) => stdout.split('\n').flatMap((line) => line.split(/\s/)[1] ?? []),
      () => [],
    ),
  );
  return lists.flat();
}

export function isRendered(file: string): boolean {
  return basename(dirname(resolve(file))) === RENDERED_FOLDER;
}

/** Those of these files that a render command would write, by name, each with its stamp if it has one. */
export async function readStamps(files: Iterable<string>): Promise<Map<string, string | undefined>> {
  const stampOf = async (file: string): Promise<[string, string | undefined]> => [
    basename(file),
    stampIn(await readText(file)),
  ];
  return new Map(await pMap([...files].filter(isRendered), stampOf, { concurrency: 1 }));
}

/** The outermost chart that holds this file, where it lies below one of the folders that were named. */
export function chartAround(file: string, named: readonly string[]): string | undefined {
  return foldersAbove(file).findLast(
    (folder) => named.some((each) => folder.startsWith(join(each, sep))) && existsSync(join(folder, 'Chart.yaml')),
  );
}
