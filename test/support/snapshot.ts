import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { readManifests } from '../../tools/manifests.js';
import { referencePath } from './reference.js';

export const SNAPSHOT_CRDS = ['cozystack', 'flux', 'vpa'].map((name) => referencePath(`schemas/crds/${name}`));
export const SNAPSHOT_FILES = ['namespaces', 'packages', 'workloads'].map((name) =>
  referencePath(`clusters/cozystack/${name}.yaml`),
);

export const snapshotFacts = () => JSON.parse(readFileSync(referencePath('clusters/cozystack/expected.json'), 'utf8'));

/** Loads the Cozystack snapshot, file by file. */
export async function loadSnapshot(world) {
  for (const file of SNAPSHOT_FILES)
    await pMap(await readManifests(file), (object) => world.apply(object), { concurrency: 4 });
}
