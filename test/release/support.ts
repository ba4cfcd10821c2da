// These tests hold the checkout to what release 0.1.0 (commit 2ca966c) offered and stored. That release wrote all of data/:
//   RELEASE=<a built checkout of it> SLOW_TESTS=1 npx vitest run test/release && npm run format
// writes it anew, and runs the tests on the release itself.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { Background } from '../../tools/processes.js';
import { helm } from '../support/chart.js';
import { cleanEnvironment, execute } from '../support/cli.js';
import { readJson } from '../support/data.js';

export const isRecording = Boolean(process.env.RELEASE);
export const inProduct = (path) => join(resolve(process.env.RELEASE || inCheckout('')), path);
export const fixture = (name) => inCheckout(`test/release/data/${name}`);
export const save = (name, value) => writeFileSync(fixture(`${name}.json`), JSON.stringify(value));
export const load = (name) => readJson(fixture(`${name}.json`));

/** Every name that the release had is still there. More are welcome. */
export function expectKept(title, names) {
  if (isRecording) save('names', { ...load('names'), [title]: [...new Set(names)].sort() });
  const released = load('names')[title];
  expect(released.length).toBeGreaterThan(0);
  expect(released.filter((name) => !names.includes(name))).toEqual([]);
}

export const run = (args, env) =>
  execute(process.execPath, [inProduct('dist/headroom.js'), ...args], { env: cleanEnvironment(env) });

export function start(args, env, program = 'dist/headroom.js') {
  const variables = cleanEnvironment({ ...env, HEADROOM_HOST: '127.0.0.1', PORT: '0' });
  const running = new Background(process.execPath, [inProduct(program), ...args], { env: variables });
  onTestFinished(() => running.stop());
  return running;
}

export const serve = async (args, env) => `http://127.0.0.1:${await start(['serve', ...args], env).port()}`;

export const PING = 'dev.knative.sources.ping';
export const post = (url, type, data) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/cloudevents+json' },
    body: JSON.stringify({ specversion: '1.0', id: '1', source: '/test', type, data }),
  });

export async function render(values, ...flags) {
  const args = ['template', 'headroom', inProduct('deploy/chart'), '-n', 'headroom', '-f', '-', ...flags];
  const { code, stdout, stderr } = await helm(args, values);
  expect(code, stderr).toBe(0);
  return stdout;
}
