// npm runs this after `npm ci`, before `npm pack`, and in the clone of a git install.
import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)));

// The inner install of `npm install -g git+...` inherits global mode, and so leaves the clone without its tools.
if (!existsSync(join(root, 'node_modules/esbuild'))) {
  execSync('npm ci --global=false --prefix . --include=dev --ignore-scripts', { cwd: root, stdio: ['ignore', 2, 2] });
}
await import('./build.js');

// It also links the global package to the clone, which is about to be deleted, and npm would unpack through that link.
const prefix = process.env.npm_config_global_prefix;
if (prefix && process.env._PACOTE_NO_PREPARE_) {
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/kube-headroom');
  if (existsSync(installed) && lstatSync(installed).isSymbolicLink() && realpathSync(installed) === root) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
