// What the disk says of a repository, beyond its manifests.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import pMap from 'p-map';
import type { Checkout } from '../core/audit/gitops/sources.js';

/** The folders that hold this path, the nearest first. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(resolve(path));
  return parent === resolve(path) ? [] : [parent, ...foldersAbove(parent)];
}

const isGitRoot = (folder: string): boolean => existsSync(join(folder, '.git'));

/** Without git there are no remotes. */
export async function readCheckout(paths: readonly string[]): Promise<Checkout> {
  const roots = paths.flatMap((path) => [path, ...foldersAbove(path)].find(isGitRoot) ?? []);
  const lists = await pMap(new Set(roots), (root) =>
    promisify(execFile)('git', ['-C', root, 'remote', '-v']).then(
      ({ stdout }) => stdout.split('\n').flatMap((line) => line.split(/\s/)[1] ?? []),
      () => [],
    ),
  );
  return { remotes: lists.flat(), find, exists: existsSync };
}

/** The root is git's or the current folder. Failing those, a path is tried from each folder above the file that names it. */
function find(file: string, path: string): string | undefined {
  const above = foldersAbove(file).slice(0, -1);
  const top = above.find(isGitRoot);
  const within = top === undefined ? above : above.slice(0, above.indexOf(top) + 1);
  const likely = [top, within.find((folder) => folder === process.cwd())].flatMap((each) => each ?? []);
  // As in Flux and Argo CD, no path leads out of the root.
  const inside = resolve('/', path);
  return [...likely, ...(inside === '/' ? [] : within)].map((root) => resolve(join(root, inside))).find(existsSync);
}
