import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, inject, it } from 'vitest';
import { manifestsOf } from '../../shared/files/manifests.js';
import { parseDocuments } from '../../shared/files/read-files.js';
import { cleanEnvironment, execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { generatedYaml } from './generated-yaml.js';

const binaries = inject('binaries');
const DOCUMENTS = Number(process.env.YAML_CASES ?? 1000);

/** The objects that the real kubectl reads from each text, or 'refused'. It reads on after a file that it refuses. */
async function readByKubectl(texts) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'kubeconfig'), '');
  texts.forEach((text, index) => writeFileSync(join(folder, `${index}.yaml`), text));
  const { stdout, stderr } = await execute(binaries.kubectl, ['label', '--local', '-f', folder, 'a=b', '-o', 'json'], {
    env: cleanEnvironment({ KUBECONFIG: join(folder, 'kubeconfig') }),
  });
  const results = texts.map(() => []);
  for (const object of stdout.split(/^(?=\{)/m).map((each) => JSON.parse(each))) {
    delete object.metadata.labels;
    results[Number(object.metadata.name.slice(1))].push(object);
  }
  for (const [, index] of stderr.matchAll(/(\d+)\.yaml/g)) results[index] = 'refused';
  return results;
}

function readByHeadroom(text) {
  const { manifests, problems } = manifestsOf({ ...parseDocuments(text, 'input'), foundInFolders: new Set() });
  return problems.length > 0 ? 'refused' : manifests.map(({ value }) => value);
}

/** As JSON, in which -0 is 0. */
const asJson = (value) => JSON.parse(JSON.stringify(value));

it.skipIf(!binaries)('reads generated documents as kubectl does, and refuses those that it refuses', async () => {
  const texts = fc.sample(generatedYaml, DOCUMENTS).map((write, index) => write(`n${index}`));
  const wanted = await readByKubectl(texts);
  texts.forEach((text, index) => expect(asJson(readByHeadroom(text)), text).toEqual(asJson(wanted[index])));
  const refused = wanted.filter((each) => each === 'refused').length / DOCUMENTS;
  expect(refused).toBeGreaterThan(0.05);
  expect(refused).toBeLessThan(0.5);
});

it.each([
  ['merge-key-order', 'helper', '40Gi'],
  ['null-limit', 'app', '40Gi'],
  ['float-with-underscores', 'app', '43G'],
])('finds the blocker of %s', async (name, container, request) => {
  const file = dataPath(`cases/${name}.yaml`);
  const result = await headroom(['audit', '-f', file, '-o', 'json']);
  expect(result).toMatchObject({ code: 1, stderr: '' });
  expect(result.json().findings.filter(({ rule }) => rule === 'request-above-default')).toMatchObject([
    { file, line: 3, container, message: expect.stringContaining(request) },
  ]);
});

it('warns of a null limit with no request, which server-side apply stores as zero', async () => {
  const stdin = readFileSync(dataPath('cases/null-limit.yaml'), 'utf8').replace('requests: {memory: 40Gi}, ', '');
  const result = await headroom(['audit', '-f', '-', '-o', 'json'], { stdin });
  expect(result.json().findings).toMatchObject([{ rule: 'zero-limit', container: 'app' }]);
});
