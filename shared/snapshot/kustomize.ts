import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { InputError, messageOf } from '../core/base/errors.js';
import { isRecord } from '../core/base/json.js';
import { listOf, optional } from '../core/kube/objects.js';
import type { Reading } from '../files/document.js';
import { MAX_BYTES, parseDocuments, readDocuments } from '../files/read-files.js';

/** A kustomization.yaml. Its paths are absolute, and a URL among them names no file. */
export interface Kustomization {
  readonly file: string;
  readonly namespace: string | undefined;
  readonly isComponent: boolean;
  readonly resources: readonly string[];
  readonly components: readonly string[];
  readonly patchFiles: readonly string[];
  /** What it puts into ConfigMaps and Secrets. */
  readonly dataFiles: readonly string[];
  /** Whether it makes workloads, or may change their resources. */
  readonly transforms: boolean;
}

const NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const PROGRAMS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;
const TRANSFORMING = [
  'patches',
  'patchesStrategicMerge',
  'patchesJson6902',
  'replacements',
  'transformers',
  'generators',
  'helmCharts',
];

const paths = listOf(
  z.union([z.string(), z.object({ path: optional(z.string()) }).transform(({ path }) => path)]),
).catch([]);
/** A file may be given a key, as in `values.yaml=production.yaml`. */
const generatedFrom = listOf(z.object({ files: listOf(z.string()) }))
  .transform((generators) => generators.flatMap(({ files }) => files.map((file) => file.replace(/^.*?=/, ''))))
  .catch([]);
const schema = z.looseObject({
  kind: optional(z.string()),
  namespace: optional(z.coerce.string()),
  resources: paths,
  bases: paths,
  components: paths,
  patches: paths,
  patchesStrategicMerge: paths,
  patchesJson6902: paths,
  replacements: paths,
  configMapGenerator: generatedFrom,
  secretGenerator: generatedFrom,
});

function kustomizationFileIn(folder: string): string | undefined {
  return NAMES.map((name) => join(folder, name)).find((file) => existsSync(file));
}

/** The folders that hold this path, the nearest first. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(resolve(path));
  return parent === resolve(path) ? [] : [parent, ...foldersAbove(parent)];
}

/** By folder. Those above the input count too, since a patch may be named without its kustomization. */
export async function readKustomizations(files: Iterable<string>): Promise<Map<string, Kustomization>> {
  const found = new Map<string, Kustomization>();
  for (const folder of new Set([...files].flatMap(foldersAbove))) {
    const file = kustomizationFileIn(folder);
    const value = file && (await readDocuments([file]).catch(() => undefined))?.documents[0]?.value;
    const parsed = schema.safeParse(value).data;
    // Flux's own kind is often saved under the same name.
    if (file === undefined || parsed === undefined || 'spec' in parsed) continue;
    const within = (...lists: (string | undefined)[][]): string[] =>
      lists.flat().flatMap((path) => (path ? resolve(folder, path) : []));
    found.set(folder, {
      file,
      namespace: parsed.namespace,
      isComponent: parsed.kind === 'Component',
      resources: within(parsed.resources, parsed.bases),
      components: within(parsed.components),
      patchFiles: within(parsed.patches, parsed.patchesStrategicMerge, parsed.patchesJson6902, parsed.replacements),
      dataFiles: within(parsed.configMapGenerator, parsed.secretGenerator),
      transforms: TRANSFORMING.some((field) => [parsed[field] ?? []].flat().length > 0),
    });
  }
  return found;
}

/** What kustomize makes of a folder. Its objects have no lines of their own, so they stand at the top of its file. */
export async function buildKustomization(folder: string): Promise<Reading & { readonly file: string }> {
  const file = kustomizationFileIn(folder);
  if (file === undefined)
    throw new InputError(`there is no kustomization.yaml in ${folder}; -k takes its folder, and -f one without`);
  const { documents, problems } = parseDocuments(await runKustomize(folder), file);
  return {
    file,
    documents: documents.map((each) => ({ ...each, lineOf: () => 1 })),
    problems: problems.map((each) => ({ ...each, line: 1 })),
  };
}

async function runKustomize(folder: string): Promise<string> {
  for (const [program, verb] of PROGRAMS) {
    try {
      return (await promisify(execFile)(program, [verb, resolve(folder)], { maxBuffer: MAX_BYTES })).stdout;
    } catch (error) {
      if (isRecord(error) && error.code === 'ENOENT') continue;
      const cause = (isRecord(error) && typeof error.stderr === 'string' && error.stderr.trim()) || messageOf(error);
      throw new InputError(`${program} cannot build ${folder}: ${cause}`);
    }
  }
  throw new InputError(
    '-k needs kustomize or kubectl, and neither is on PATH; install one, or pipe the output to -f -',
  );
}
