import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { listOf, scalarText as text } from '../core/kube/objects.js';
import { readDocuments } from '../files/read-files.js';

const dependencySchema = z.object({ name: z.string(), version: text, repository: text });
const chartSchema = z
  .object({ type: text, dependencies: listOf(dependencySchema) })
  .catch({ type: undefined, dependencies: [] });

export interface Chart {
  readonly folder: string;
  readonly isLibrary: boolean;
  /** At the versions of its Chart.lock. One that is on disk has a `folder`. */
  readonly dependencies: readonly (z.infer<typeof dependencySchema> & { readonly folder: string | undefined })[];
}

/** Undefined where there is no such file. Helm has the last word on one that is not valid. */
export async function readChartFile(folder: string, name: string): Promise<unknown> {
  const file = join(folder, name);
  return existsSync(file) ? (await readDocuments([file])).documents[0]?.value : undefined;
}

export async function readChart(folder: string): Promise<Chart> {
  const { type, dependencies } = chartSchema.parse(await readChartFile(folder, 'Chart.yaml'));
  const locked = chartSchema.parse(await readChartFile(folder, 'Chart.lock')).dependencies;
  return {
    folder,
    isLibrary: type === 'library',
    dependencies: dependencies.map((each) => ({
      ...each,
      // A lock that is behind Chart.yaml must not undo an exact version.
      version: /^v?\d+\.\d+\.\d+\S*$/.test(each.version ?? '')
        ? each.version
        : (locked.find(({ name }) => name === each.name) ?? each).version,
      folder: each.repository?.startsWith('file://')
        ? resolve(folder, each.repository.slice('file://'.length))
        : undefined,
    })),
  };
}
