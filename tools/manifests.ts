import { fileURLToPath } from 'node:url';
import { type KubeObject, kubeObjectSchema } from '../shared/cluster/cluster.js';
import { readAllDocuments } from '../shared/files/read-files.js';

/** A path from the root of the checkout. */
export function inCheckout(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export async function readManifests(...paths: readonly string[]): Promise<KubeObject[]> {
  return (await readAllDocuments(paths)).map(({ value }) => kubeObjectSchema.parse(value));
}
