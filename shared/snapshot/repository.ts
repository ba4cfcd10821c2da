// Reads files as a GitOps repository: what is a patch, where a folder's objects go, and what is not rendered.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { namespaceOfRendered, operand } from '../core/audit/render-commands.js';
import { Sources } from '../core/audit/sources.js';
import { findUnrendered, type Unrendered } from '../core/audit/unrendered.js';
import { asDeployed, declared, isFluxKustomization, type ManifestObject } from '../core/audit/written.js';
import { isRecord } from '../core/base/json.js';
import { shellCommand } from '../core/base/shell.js';
import type { Manifest } from '../files/manifests.js';
import { type FilesReading, readDocuments } from '../files/read-files.js';
import { chartAround, isRendered, readRemotes, readStamps } from './checkout.js';
import { Destinations } from './destinations.js';
import { buildKustomization, foldersAbove, type Kustomization, readKustomizations } from './kustomize.js';

/** A manifest in one of the namespaces that it is deployed to. */
export type Placed = Manifest & ManifestObject;

interface Input {
  readonly paths: readonly string[];
  readonly files: ReadonlySet<string>;
  /** The folders of `-k`, by the file under which their objects stand. */
  readonly built: ReadonlyMap<string, string>;
  /** The folders of the charts whose templates were met. */
  readonly charts: readonly string[];
  readonly remotes: readonly string[];
}

/** Nothing, an underscore, or a variable that Flux or a script fills in. */
const PLACEHOLDER = /^_*$|\$\{/;

export class Repository {
  private constructor(
    /** Without the kustomizations, their patches and data, and the parts of charts. */
    readonly reading: FilesReading,
    private readonly input: Input,
    private readonly kustomizations: ReadonlyMap<string, Kustomization>,
  ) {}

  static async read(given: readonly string[], folders: readonly string[]): Promise<Repository> {
    const built = await Promise.all(folders.map(async (folder) => ({ folder, ...(await buildKustomization(folder)) })));
    const { documents, problems, foundInFolders } = await readDocuments(given);
    const paths = given.filter((path) => path !== '-').map((path) => resolve(path));
    const named = new Set([...documents, ...problems].map(({ file }) => file));
    const files = new Set([...named].flatMap((file) => (file === 'stdin' ? [] : resolve(file))));
    const kustomizations = await readKustomizations(files);
    const charts = [...new Set(problems.flatMap(({ file }) => chartAround(file, paths) ?? []))];
    const parts = new Set([...kustomizations.values()].flatMap(({ file, patchFiles }) => [file, ...patchFiles]));
    const data = new Set([...kustomizations.values()].flatMap(({ dataFiles }) => dataFiles));
    const isData = (file: string): boolean => data.has(file) || charts.some((chart) => file.startsWith(chart + sep));
    const whole = new Set(
      [...named].filter((file) => !parts.has(resolve(file)) && !(foundInFolders.has(file) && isData(resolve(file)))),
    );
    const reading = {
      documents: [...documents.filter(({ file }) => whole.has(file)), ...built.flatMap((each) => each.documents)],
      problems: [...problems.filter(({ file }) => whole.has(file)), ...built.flatMap((each) => each.problems)],
      foundInFolders: new Set([...foundInFolders].filter((file) => whole.has(file))),
    };
    const remotes = await readRemotes([...paths, ...folders]);
    const input = { paths, files, charts, remotes, built: new Map(built.map(({ file, folder }) => [file, folder])) };
    return new Repository(reading, input, kustomizations);
  }

  /** A base that two overlays deploy to different namespaces is there once for each. */
  place(manifests: readonly Manifest[]): readonly Placed[] {
    const written = manifests.map((each) => this.written(each));
    const sources = new Sources(written, this.input.remotes);
    const targets = written
      .filter(isFluxKustomization)
      .map(declared)
      .filter((each) => !sources.isElsewhere(each))
      .flatMap(({ file, spec }) => {
        const folder = this.folderAt(file, spec.path ?? '');
        return folder === undefined ? [] : { folder, namespace: spec.targetNamespace };
      });
    const destinations = new Destinations(this.kustomizations, targets);
    const placed = written.flatMap((each) => {
      const { file, namespace: own } = each;
      if (file === 'stdin') return each;
      if (isRendered(file)) return { ...each, isRendered: true, namespace: own ?? namespaceOfRendered(basename(file)) };
      const all = destinations.imposedOn(file).map((imposed) => imposed ?? own ?? destinations.nearestTo(file));
      return [...new Set(all)].map((namespace) => ({ ...each, namespace }));
    });
    return asDeployed(placed);
  }

  async unrendered(objects: readonly Placed[]): Promise<Unrendered[]> {
    const releases = findUnrendered({
      objects,
      remotes: this.input.remotes,
      charts: this.input.charts.map((folder) => relative('.', folder) || '.'),
      stamps: await readStamps(new Set(objects.map(({ file }) => file))),
      fingerprint: (text) => createHash('sha256').update(text).digest('hex').slice(0, 12),
      hasFolder: (file, path) => this.folderAt(file, path) !== undefined,
    });
    return [...releases, ...[...this.kustomizations].flatMap(([folder, each]) => this.overlay(folder, each) ?? [])];
  }

  private written(manifest: Manifest): Placed {
    const { file, value } = manifest;
    const own = isRecord(value.metadata) ? value.metadata.namespace : undefined;
    const namespace = typeof own === 'string' && !PLACEHOLDER.test(own) ? own : undefined;
    return { ...manifest, namespace, line: manifest.lineOf(), builtFrom: this.input.built.get(file) };
  }

  private has(path: string): boolean {
    return this.input.paths.some((each) => `${path}${sep}`.startsWith(join(each, sep))) && existsSync(path);
  }

  /** The root of the repository is not known, so a path is tried from each folder above the file that names it. */
  private folderAt(file: string, path: string): string | undefined {
    const isRoot = resolve('/', path) === resolve('/');
    return (isRoot || file === 'stdin' ? [] : foldersAbove(file))
      .map((folder) => resolve(join(folder, path)))
      .find((folder) => this.has(folder) && !existsSync(join(folder, 'Chart.yaml')));
  }

  /** Whether it or one of its components, to any depth, may change a workload. */
  private transforms(folder: string): boolean {
    const folders = new Set([folder]);
    for (const each of folders) for (const part of this.kustomizations.get(each)?.components ?? []) folders.add(part);
    return [...folders].some((each) => this.kustomizations.get(each)?.transforms);
  }

  private overlay(folder: string, kustomization: Kustomization): Unrendered | undefined {
    const { file, isComponent, resources, components, patchFiles } = kustomization;
    const { files, built } = this.input;
    const isBuilt = [...built.values()].some((each) => resolve(each) === folder);
    const isInInput =
      (files.has(file) && !isComponent) || (!files.has(file) && patchFiles.some((each) => files.has(each)));
    if (isBuilt || !isInInput) return undefined;
    const patches = this.transforms(folder);
    const isPartial = [...resources, ...components].some(
      (each) => !this.has(each) && !files.has(join(each, basename(file))),
    );
    if (!patches && !isPartial) return undefined;
    const name = relative('.', folder) || '.';
    return {
      ...{ namespace: '', kind: 'Overlay', name, file: relative('.', file), line: 1 },
      message: patches
        ? `The patches and generators of ${name} were not applied, so what they add or change was not judged.`
        : `Some resources of ${name} are not in the input, so they were not judged.`,
      mend: 'Audit it with -k, which has kustomize build it.',
      command: shellCommand('headroom', 'audit', '-k', operand(name)),
    };
  }
}
