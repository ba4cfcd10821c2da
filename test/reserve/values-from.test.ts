import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { headroom } from '../support/cli.js';
import { dataPath } from '../support/data.js';

const CASE = readFileSync(dataPath('cases/reserve-values-from.yaml'), 'utf8');
const RELEASE = CASE.split('---\n')[1];
const reserve = (stdin) => headroom(['reserve', '-f', '-', '-o', 'json'], { stdin });

it("lays a release's own values over those of its valuesFrom", async () => {
  const plain =
    'nodeGroups: {md0: {resources: {memory: 8Gi, cpu: 4}, kubelet: {kubeReservedMemory: 2Gi}}, big: {resources: {memory: 64Gi, cpu: 16}}}';
  const result = (await reserve(CASE)).json();
  expect([Object.keys(result.nodeGroups), result]).toEqual([['md0', 'big'], (await reserve(plain)).json()]);
});

it.each([
  ['is not in the input', RELEASE],
  ['is no YAML', CASE.replace('"nodeGroups: {', '"nodeGroups: {{')],
  ['holds no map', CASE.replace(/"nodeGroups.*"/, 'words')],
  ['sets a single figure', CASE.replace('name: sizes}]', 'name: sizes, targetPath: nodeGroups.md0.resources.memory}]')],
])('refuses by name a release whose ConfigMap %s', async (_, stdin) => {
  expect(await reserve(stdin)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('HelmRelease kubernetes-shop takes values from ConfigMap sizes'),
  });
});

it.each(['{kind: Secret, name: cozystack-values}', '{kind: Secret, name: s, targetPath: auth.password}'])(
  'does without %s',
  async (ref) => {
    const { nodeGroups } = (await reserve(RELEASE.replace('{kind: ConfigMap, name: sizes}', ref))).json();
    expect(Object.keys(nodeGroups)).toEqual(['md0']);
  },
);
