import { readdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { refuse, type Step, Unrenderable } from '../../core/audit/gitops/step.js';
import { nameIn } from '../../core/audit/gitops/written.js';
import { InputError, messageOf } from '../../core/base/errors.js';
import { isRecord } from '../../core/base/json.js';
import { describeProblem } from '../../files/document.js';
import { type Manifest, manifestsOf } from '../../files/manifests.js';
import { type FilesReading, parseDocuments, readDocuments } from '../../files/read-files.js';
import { kustomizationsIn, reachOf } from '../kustomize.js';
import { runFlux, runKustomize } from './build.js';
import { Helm } from './helm.js';
import type { Tools } from './tools.js';

export interface Outcome {
  readonly manifests: readonly Manifest[];
  /** The files and folders for which those stand. */
  readonly covered: ReadonlySet<string>;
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
    if (step.tool === 'files' || step.tool === 'tree') return readFolder(step.folder, step.tool === 'tree');
    const components = step.tool === 'flux' ? step.components.map((each) => resolve(step.folder, each)) : [];
    const reach = await reachOf(step.folder, ...components);
    const output =
      step.tool === 'flux'
        ? await runFlux(step, reach, this.tools)
        : await runKustomize(step.folder, reach, this.tools, apiVersions);
    const charts = kustomizationsIn(reach).flatMap((each) => each.charts);
    return { manifests: manifestsIn(output), covered: new Set([...reach.keys(), ...charts]) };
  }
}

async function readFolder(folder: string, recursive: boolean): Promise<Outcome> {
  if ((await readdir(folder, { recursive })).some((name) => name.endsWith('.jsonnet')))
    refuse('its folder holds Jsonnet');
  const reading = await readDocuments([folder], (path) => !recursive && dirname(dirname(path)) === folder);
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
