import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { minimatch } from 'minimatch/raw';
import pMap from 'p-map';
import { type FluxStep, type FolderStep, refuse, type Step, Unrenderable } from '../../core/audit/gitops/step.js';
import { nameIn } from '../../core/audit/gitops/written.js';
import { InputError, messageOf } from '../../core/base/errors.js';
import { isRecord } from '../../core/base/json.js';
import { describeProblem } from '../../files/document.js';
import { type Manifest, manifestsOf } from '../../files/manifests.js';
import { type FilesReading, MANIFEST_NAME, parseDocuments, readDocuments, readText } from '../../files/read-files.js';
import { kustomizationsIn, type Reach, reachOf } from '../kustomize.js';
import { runFlux, runKustomize } from './build.js';
import { Helm } from './helm.js';
import type { Tools } from './tools.js';
import { lacksVariable } from '../../core/audit/gitops/flux.js';

export interface Outcome {
  readonly manifests: readonly Manifest[];
  /** The files and folders for which those stand. */
  readonly covered: ReadonlySet<string>;
  /** Set where nothing that its plan calls missing could have changed a pod. */
  readonly isComplete?: boolean;
  /** Why there are none. */
  readonly cause?: string;
}

/** Stands in for the file of what a tool has printed. */
export const OUTPUT = 'its output';

export class StepRunner {
  private readonly helm: Helm;

  constructor(private readonly tools: Tools) {
    this.helm = new Helm(tools);
  }

  async run(step: Step, apiVersions: readonly string[]): Promise<Outcome> {
    try {
      return await this.attempt(step, apiVersions);
    } catch (error) {
      const isExpected =
        error instanceof Unrenderable || error instanceof InputError || (isRecord(error) && 'code' in error);
      if (!isExpected) throw error;
      return { manifests: [], covered: new Set(), cause: this.tools.tidy(messageOf(error)) };
    }
  }

  private async attempt(step: Step, apiVersions: readonly string[]): Promise<Outcome> {
    if (step.tool === 'helm') {
      const [first = [], ...others] = (await this.helm.render(step, apiVersions)).map(manifestsIn);
      const known = new Set(first.map(bearingOnMemory));
      return {
        manifests: [...others.flat().filter((each) => !known.has(bearingOnMemory(each))), ...first],
        covered: new Set(),
      };
    }
    if (step.tool === 'files') return readFolder(step);
    const components = step.tool === 'flux' ? step.components.map((each) => resolve(step.folder, each)) : [];
    const reach = await reachOf(step.folder, ...components);
    const output =
      step.tool === 'flux'
        ? await runFlux(step, reach, this.tools)
        : await runKustomize(step.folder, reach, this.tools, apiVersions);
    const charts = kustomizationsIn(reach).flatMap((each) => each.charts);
    const isComplete = step.tool === 'flux' && !(await mayLackVariable(step, reach));
    return { manifests: manifestsIn(output), covered: new Set([...reach.keys(), ...charts]), isComplete };
  }
}

async function mayLackVariable({ spec, variables }: FluxStep, reach: Reach): Promise<boolean> {
  const kustomizations = kustomizationsIn(reach);
  if (kustomizations.some(({ resources }) => resources.some((each) => !reach.has(each)))) return true;
  const beside = kustomizations.flatMap(({ file, patchFiles, dataFiles }) => [file, ...patchFiles, ...dataFiles]);
  const files = [...reach.keys(), ...beside].filter((path) => MANIFEST_NAME.test(path));
  const texts = await pMap(files, (file) => readText(file).catch(() => ''), { concurrency: 8 });
  return [JSON.stringify(spec, undefined, 1), ...texts].some((text) => lacksVariable(text, variables));
}

/** What Argo CD takes from a folder. */
export function namesIn({ folder, recurse: recursive = false, include, exclude }: FolderStep): string[] {
  // In Argo CD's globs a star matches a slash too.
  const matches = (name: string, glob: string): boolean =>
    minimatch(name.replaceAll('/', ':'), glob.replaceAll('/', ':'), { dot: true });
  return readdirSync(folder, { recursive, encoding: 'utf8' }).filter(
    (name) => (!include || matches(name, include)) && !(exclude && matches(name, exclude)),
  );
}

export const isJsonnet = (name: string): boolean => name.endsWith('.jsonnet');

async function readFolder(step: FolderStep): Promise<Outcome> {
  const names = namesIn(step);
  if (names.some(isJsonnet)) refuse('its folder holds Jsonnet');
  const taken = new Set(names.map((name) => join(step.folder, name)));
  const reading = await readDocuments([step.folder], (path) => MANIFEST_NAME.test(path) && !taken.has(path));
  return { manifests: whole(reading), covered: reading.foundInFolders };
}

function manifestsIn(output: string): Manifest[] {
  return whole({ ...parseDocuments(output, OUTPUT), foundInFolders: new Set() });
}

function whole(reading: FilesReading): Manifest[] {
  const { manifests, problems } = manifestsOf(reading);
  return problems[0] ? refuse(describeProblem(problems[0])) : manifests;
}

/** Two forms of an object that agree in this need not both be judged. */
function bearingOnMemory(manifest: Manifest): string {
  const amounts = JSON.stringify(manifest.value).match(/"(memory|requests|limits)":[^,}]*/g);
  return JSON.stringify([manifest.kind, nameIn(manifest), amounts]);
}
