import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { KUSTOMIZATION_FILES } from '../core/audit/gitops/step.js';
import { listOf, optional } from '../core/kube/objects.js';
import { readDocuments } from '../files/read-files.js';
import { foldersAbove } from './checkout.js';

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
  /** Where it looks for its Helm charts, and puts those that it pulls. */
  readonly charts: readonly string[];
  /** Whether it makes workloads, or may change their resources. */
  readonly transforms: boolean;
  readonly written: z.infer<typeof schema>;
}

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
const text = optional(z.coerce.string());
const schema = z.looseObject({
  kind: text,
  namespace: text,
  resources: listOf(z.string()),
  bases: listOf(z.string()),
  components: paths,
  patches: paths,
  patchesStrategicMerge: paths,
  patchesJson6902: paths,
  replacements: paths,
  configMapGenerator: generatedFrom,
  secretGenerator: generatedFrom,
  helmCharts: listOf(z.looseObject({ name: text, releaseName: text, version: text })),
  helmGlobals: optional(z.object({ chartHome: text, configHome: text })),
});

export function kustomizationFileIn(folder: string): string | undefined {
  return KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((file) => existsSync(file));
}

/** By folder. Those above the input count too, since a patch may be named without its kustomization. */
export async function readKustomizations(files: Iterable<string>): Promise<Map<string, Kustomization>> {
  const found = new Map<string, Kustomization>();
  for (const folder of new Set([...files].flatMap(foldersAbove))) {
    const kustomization = await readKustomization(folder);
    if (kustomization !== undefined) found.set(folder, kustomization);
  }
  return found;
}

async function readKustomization(folder: string): Promise<Kustomization | undefined> {
  const file = kustomizationFileIn(folder);
  const value = file && (await readDocuments([file]).catch(() => undefined))?.documents[0]?.value;
  const parsed = schema.safeParse(value).data;
  // Flux's own kind is often saved under the same name.
  if (file === undefined || parsed === undefined || 'spec' in parsed) return undefined;
  const within = (...lists: (string | undefined)[][]): string[] =>
    lists.flat().flatMap((path) => (path ? resolve(folder, path) : []));
  return {
    file,
    namespace: parsed.namespace,
    isComponent: parsed.kind === 'Component',
    resources: within(parsed.resources, parsed.bases),
    components: within(parsed.components),
    patchFiles: within(parsed.patches, parsed.patchesStrategicMerge, parsed.patchesJson6902, parsed.replacements),
    dataFiles: within(parsed.configMapGenerator, parsed.secretGenerator),
    charts: within(parsed.helmCharts.map(({ name }) => `${parsed.helmGlobals?.chartHome ?? 'charts'}/${name}`)),
    transforms: TRANSFORMING.some((field) => [parsed[field] ?? []].flat().length > 0),
    written: parsed,
  };
}

/** Files and folders, each with its kustomization if it has one. */
export type Reach = ReadonlyMap<string, Kustomization | undefined>;

/** What deploying these folders takes in. Of one with no kustomization that is everything. */
export async function reachOf(...folders: readonly string[]): Promise<Reach> {
  const reach = new Map<string, Kustomization | undefined>();
  const open = new Set(folders);
  for (const path of open) {
    if (!existsSync(path)) continue;
    const own = await readKustomization(path);
    reach.set(path, own);
    const names = own ? [] : await readdir(path).catch(() => []);
    const entries = names.filter((name) => name !== '.git').map((name) => join(path, name));
    for (const each of own ? [...own.resources, ...own.components] : entries) open.add(each);
  }
  return reach;
}

export function kustomizationsIn(reach: Reach): Kustomization[] {
  return [...reach.values()].filter((each) => each !== undefined);
}
