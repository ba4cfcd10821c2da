import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../shared/core/base/errors.js';
import { cacheFolder, findProgram } from './binaries.js';

/** Unpacks Debian packages into a folder of the cache, once, and gives that folder. It installs nothing. */
export function unpackDebian(folder: string, packages: readonly string[]): string {
  const target = join(cacheFolder(), folder);
  if (existsSync(target)) return target;
  process.stderr.write(`Unpacking ${packages.join(', ')} into ${target}, once.\n`);
  mkdirSync(cacheFolder(), { recursive: true });
  const work = mkdtempSync(`${target}-`);
  const run = (program: string, ...args: string[]): string =>
    execFileSync(program, args, { cwd: work, encoding: 'utf8', stdio: 'pipe', timeout: 600_000 });
  // Package lists of its own are never stale, and need no root.
  const ownLists = ['-o', `Dir::State::Lists=${work}`, '-o', `Dir::Cache=${work}`];
  // A kernel's lasting name is an empty package that depends on the current build.
  const resolve = (name: string): string =>
    (name.startsWith('linux-image-') && /Depends: (\S+)/.exec(run('apt-cache', ...ownLists, 'depends', name))?.[1]) ||
    name;
  try {
    run('apt-get', ...ownLists, 'update');
    run('apt-get', ...ownLists, 'download', ...packages.map(resolve));
    for (const file of readdirSync(work).filter((name) => name.endsWith('.deb'))) run('dpkg', '-x', file, 'root');
    // Last, so that an interrupted run leaves nothing that looks complete.
    if (!existsSync(target)) renameSync(join(work, 'root'), target);
    return target;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

/** On PATH, or else from Debian, since conda-forge's prometheus lacks it. Undefined if that fails. */
export function locatePromtool(): string | undefined {
  try {
    return (
      findProgram('promtool') ?? findProgram('promtool', [join(unpackDebian('prometheus', ['prometheus']), 'usr/bin')])
    );
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`);
    return undefined;
  }
}
