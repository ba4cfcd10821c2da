import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { Background } from '../../tools/processes.js';

export const BIN = inCheckout('dist/headroom.js');

/** Nothing of the developer's own reaches the product: no kubeconfig, no settings. */
export const cleanEnvironment = (env = {}) => ({
  PATH: process.env.PATH,
  HOME: join(tmpdir(), 'headroom-no-home'),
  ...env,
});

/** Runs any program to its end. `json` parses its stdout. */
export async function execute(program, args, { env, stdin = '', cwd } = {}) {
  const child = spawn(program, args, { env, cwd });
  child.stdin.on('error', () => undefined).end(stdin);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

/** Runs the built command line as a user would. */
export const headroom = (args, { env, ...options } = {}) =>
  execute(process.execPath, [BIN, ...args], { env: cleanEnvironment(env), ...options });

/** Starts it in the background, until the test ends. */
function startHeadroom(args, env) {
  const running = new Background(process.execPath, [BIN, ...args], { env: cleanEnvironment(env) });
  onTestFinished(() => running.stop());
  return running;
}

/** `headroom serve` on a free loopback port. */
export async function startServer(args, env) {
  const running = startHeadroom(['serve', '--host', '127.0.0.1', '--port', '0', ...args], env);
  return Object.assign(running, { url: `http://127.0.0.1:${await running.port()}` });
}

export async function startWatch(args, env) {
  const running = startHeadroom(['watch', ...args], env);
  await running.until('its watches', () => running.output.includes('"watching"'));
  return running;
}

/** A folder that lasts as long as the test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'headroom-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
