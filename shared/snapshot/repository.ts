// Reads files as a GitOps repository: where a folder's objects go, and what is not rendered.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import pMap from 'p-map';
import { renderedAmong } from '../core/audit/gitops/marks.js';
import type { Checkout } from '../core/audit/gitops/sources.js';
import type { Step } from '../core/audit/gitops/step.js';
import {
  renderedInPart,
  type Install,
  installsIn,
  notRendered,
  podsIn,
  type Unrendered,
} from '../core/audit/gitops/unrendered.js';
import { asDeployed } from '../core/audit/gitops/written.js';
import { InputError } from '../core/base/errors.js';
import { groupBy } from '../core/base/group-by.js';
import { isNamespaceName } from '../core/kube/selector.js';
import type { Manifest } from '../files/manifests.js';
import { parseDocuments } from '../files/read-files.js';
import { readChartFile } from './chart.js';
import { readCheckout } from './checkout.js';
import { Destinations } from './destinations.js';
import { type Kustomization, kustomizationFileIn, kustomizationsIn, reachOf } from './kustomize.js';
import type { Layout } from './layout.js';
import { changedNamespaces, managedNamespace } from './namespace-labels.js';
import { type Placed, placed } from './placed.js';
import { folderOf, render } from './render/render.js';
import { isJsonnet, namesIn, StepRunner } from './render/steps.js';
import { Tools } from './render/tools.js';

export interface RenderOptions {
  readonly kustomize?: readonly string[] | undefined;
  readonly namespace?: string;
  readonly render?: boolean;
  readonly apiVersions?: readonly string[];
  /** For each run of a tool, in seconds. */
  readonly timeout?: number;
  readonly progress?: (done: number, total: number) => void;
}

export interface Deployed {
  readonly objects: readonly Placed[];
  readonly unrendered: readonly Unrendered[];
}

const shown = (path: string): string => relative('.', path) || '.';
const parse = (text: string): unknown => parseDocuments(text, '').documents[0]?.value;

export class Repository {
  private constructor(
    private readonly layout: Layout,
    private readonly checkout: Checkout,
    private readonly options: RenderOptions,
  ) {}

  /** `manifests` are those of the layout. */
  static async deploy(manifests: readonly Manifest[], layout: Layout, options: RenderOptions): Promise<Deployed> {
    const folders = (options.kustomize ?? []).map((folder) => {
      if (kustomizationFileIn(folder) !== undefined) return folder;
      throw new InputError(`there is no kustomization.yaml in ${folder}; -k takes its folder, and -f one without`);
    });
    const repository = new Repository(layout, await readCheckout([...layout.paths, ...folders]), options);
    const written = manifests.map(placed);
    const { objects, unrendered } = await repository[options.render ? 'rendered' : 'asWritten'](written, folders);
    return { objects: [...objects.flatMap(managedNamespace), ...objects], unrendered };
  }

  private async asWritten(written: readonly Placed[], folders: readonly string[]): Promise<Deployed> {
    const objects = asDeployed(await this.place([...written, ...(await this.build(folders))]));
    const declared = installsIn(objects, this.checkout);
    const isInInput = renderedAmong(declared, objects);
    const used = new Set(declared.flatMap(({ steps }) => steps.map(folderOf)));
    const absent = [
      ...declared.filter((each) => !isInInput(each) && !this.holds(each)),
      ...(await this.loneCharts()).filter(({ steps }) => !steps.some((step) => used.has(folderOf(step)))),
    ];
    const built = new Set(folders.map((folder) => resolve(folder)));
    const overlays = this.overlays().filter(([folder, each]) => !built.has(folder) && this.needsBuilding(folder, each));
    const all = [...absent, ...overlays.map(([folder]) => overlayIn(shown(folder)))];
    return { objects, unrendered: all.map((each) => notRendered(each, each.cause, parse)) };
  }

  private async rendered(written: readonly Placed[], folders: readonly string[]): Promise<Deployed> {
    const { apiVersions = [], timeout, progress = () => undefined } = this.options;
    const input = {
      written: await this.place(written),
      folders: [...(await this.outermostOverlays(folders)), ...(await this.loneCharts())],
      checkout: this.checkout,
      isSkipped: this.layout.isSkipped,
      apiVersions,
    };
    const { objects, installs } = await Tools.during(timeout, (tools) =>
      render(input, new StepRunner(tools), progress),
    );
    const incomplete = installs.filter(({ cause, missing, subject }) => cause || missing.length > 0 || subject.guess);
    const isInInput = renderedAmong(incomplete.length > 0 ? installs : [], input.written);
    const unrendered = incomplete
      .filter((each) => !isInInput(each))
      .flatMap((each) => (each.cause ? notRendered(each, each.cause, parse) : renderedInPart(each)));
    return { objects, unrendered };
  }

  /** What kustomize makes of `-k`. Its objects have no lines of their own, so they stand at the top of its file. */
  private async build(folders: readonly string[]): Promise<Placed[]> {
    if (folders.length === 0) return [];
    const outcomes = await Tools.during(this.options.timeout, (tools) =>
      pMap(folders, (folder) => new StepRunner(tools).run(kustomizing(folder), this.options.apiVersions ?? [])),
    );
    return outcomes.flatMap(({ manifests, cause }, index) => {
      const { name, file } = overlayIn(folders[index] ?? '').subject;
      if (cause !== undefined) throw new InputError(`cannot build ${name}: ${cause}`);
      return manifests.map((each) => ({ ...placed({ ...each, file, lineOf: () => 1 }), madeFrom: file }));
    });
  }

  /** A base that two overlays deploy to different namespaces is there once for each. */
  private async place(objects: readonly Placed[]): Promise<Placed[]> {
    const steps = installsIn(objects, this.checkout).flatMap((each) => each.steps);
    const { kustomizations } = this.layout;
    const byFlux = steps.filter((each) => each.tool === 'flux');
    // Argo CD's destination is only for the objects that end up without a namespace.
    const asTheyAre = steps.flatMap((each) => (each.tool === 'kustomize' ? { ...each, namespace: undefined } : []));
    const destinations = new Destinations(kustomizations, [...byFlux, ...asTheyAre]);
    const byArgo = await pMap(steps, async (step) =>
      step.tool === 'flux' || step.tool === 'helm'
        ? []
        : [...(await reachOf(step.folder)).keys()].map((path) => ({ ...step, path })),
    );
    const fallbacks = groupBy(byArgo.flat(), ({ path }) => path);
    // These come first, so that each counts only where the settings select it.
    const namespaces = await changedNamespaces(objects, kustomizations, byFlux, destinations);
    return [...namespaces, ...objects].flatMap((each) => {
      const { file, namespace: own } = each;
      if (file === 'stdin') return each;
      const fallback = (): (string | undefined)[] =>
        fallbacks.get(resolve(file))?.map(({ namespace }) => namespace) ?? [destinations.nearestTo(file)];
      const all = destinations.imposedOn(file).flatMap((imposed) => imposed ?? own ?? fallback());
      return [...new Set(all)].map((namespace) => ({ ...each, namespace }));
    });
  }

  /** Whether it deploys folders of the input as they are. */
  private holds({ steps, cause }: Install): boolean {
    const changes = (step: Step): boolean =>
      step.tool === 'flux'
        ? [step.components, step.spec.patches ?? []].flat().length > 0
        : step.tool === 'files' && namesIn(step).some(isJsonnet);
    return (
      cause === undefined && steps.every((step) => step.tool !== 'helm' && this.has(step.folder) && !changes(step))
    );
  }

  /** A folder's hidden entries are not read. */
  private has(path: string): boolean {
    const isIn = (named: string): boolean =>
      relative(named, path)
        .split(sep)
        .every((part) => !part.startsWith('.'));
    return this.layout.paths.some(isIn) && existsSync(path);
  }

  /** The kustomizations that are in the input, or whose patches are. */
  private overlays(): [string, Kustomization][] {
    const { files, kustomizations } = this.layout;
    return [...kustomizations].filter(([, { file, isComponent, patchFiles }]) =>
      files.has(file) ? !isComponent : patchFiles.some((each) => files.has(each)),
    );
  }

  private needsBuilding(folder: string, { file, resources, components }: Kustomization): boolean {
    const { files, kustomizations } = this.layout;
    const parts = new Set([folder]);
    for (const each of parts) for (const part of kustomizations.get(each)?.components ?? []) parts.add(part);
    return (
      [...parts].some((each) => kustomizations.get(each)?.transforms) ||
      [...resources, ...components].some((each) => !this.has(each) && !files.has(join(each, basename(file))))
    );
  }

  /** Those of `-k`, and those that no other includes. Of a circle that is the first, so that kustomize reports it. */
  private async outermostOverlays(named: readonly string[]): Promise<Install[]> {
    const included = new Set(this.overlays().flatMap(([, { resources }]) => resources));
    const folders = this.overlays().map(([folder]) => folder);
    const [reached, outermost] = [new Set<string>(), new Set<string>()];
    for (const folder of [
      ...named,
      ...folders.toSorted((a, b) => Number(included.has(a)) - Number(included.has(b))).map(shown),
    ]) {
      if (reached.has(resolve(folder)) && !named.includes(folder)) continue;
      outermost.add(folder);
      for (const { file } of kustomizationsIn(await reachOf(resolve(folder)))) reached.add(dirname(file));
    }
    return [...outermost].map(overlayIn);
  }

  /** The charts that no other chart and no kustomization takes in. Such a chart's folder often has its namespace's name. */
  private loneCharts(): Promise<Install[]> {
    const { charts, kustomizations } = this.layout;
    const parts = new Set([...kustomizations.values()].flatMap((each) => each.charts));
    for (const { dependencies, folder } of charts)
      if (!parts.has(folder)) for (const each of dependencies) parts.add(each.folder ?? '');
    const lone = charts.filter(({ folder, isLibrary }) => !isLibrary && !parts.has(folder));
    return pMap(lone, async ({ folder }) => {
      const release = isNamespaceName(basename(folder)) ? basename(folder) : 'default';
      const [name, given] = [shown(folder), this.options.namespace];
      const ref = { namespace: '', kind: 'Chart', name };
      const values = podsIn(ref, { values: await readChartFile(folder, 'values.yaml') });
      const subject = { ...ref, file: join(name, 'Chart.yaml'), line: 1, values, ...(!given && { guess: release }) };
      const step = { tool: 'helm', chart: folder, release, namespace: given ?? release, values: [] } as const;
      return { subject, steps: [step], missing: [] };
    });
  }
}

function kustomizing(folder: string): Step {
  return { tool: 'kustomize', folder: resolve(folder), namespace: undefined };
}

function overlayIn(folder: string): Install {
  const subject = {
    namespace: '',
    kind: 'Overlay',
    name: shown(folder),
    file: kustomizationFileIn(folder) ?? folder,
    line: 1,
  };
  return { subject, steps: [kustomizing(folder)], missing: [] };
}
