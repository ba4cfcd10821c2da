// Renders until nothing new appears.
import { availableParallelism } from 'node:os';
import { relative, resolve } from 'node:path';
import pMap from 'p-map';
import * as z from 'zod';
import type { Checkout } from '../../core/audit/gitops/sources.js';
import type { Step } from '../../core/audit/gitops/step.js';
import { type Install, installsIn } from '../../core/audit/gitops/unrendered.js';
import { identityOf, nameIn } from '../../core/audit/gitops/written.js';
import { groupBy } from '../../core/base/group-by.js';
import { type Placed, placed } from '../placed.js';
import { type Outcome, OUTPUT, type StepRunner } from './steps.js';

export interface Input {
  readonly written: readonly Placed[];
  /** The overlays and charts of the input. Each is rendered unless another install takes it in. */
  readonly folders: readonly Install[];
  readonly checkout: Checkout;
  readonly apiVersions: readonly string[];
  readonly isSkipped: (path: string) => boolean;
}

export interface Rendered {
  readonly objects: readonly Placed[];
  /** Each with the cause of its failure, if it has failed. */
  readonly installs: readonly Install[];
}

/** Real repositories nest four or five levels deep. */
const [MAX_ROUNDS, MAX_INSTALLS] = [30, 10_000];
/** Much of a render is waiting for a download. */
const PARALLEL_RENDERS = Math.max(4, availableParallelism());
const ENDLESS = 'each rendering of it leads to another, as in a cycle';

const crdSchema = z.object({
  group: z.string(),
  names: z.object({ kind: z.string() }),
  versions: z.array(z.object({ name: z.string() })),
});

export const folderOf = (step: Step): string | undefined =>
  step.tool !== 'helm' ? step.folder : typeof step.chart === 'string' ? step.chart : undefined;

/** Each round plans anew from all that is known, so a release is rendered again once its values or its patches appear. */
export async function render(
  input: Input,
  runner: StepRunner,
  progress: (done: number, total: number) => void,
): Promise<Rendered> {
  const outcomes = new Map<string, Outcome & { readonly apis: string }>();
  const outcomeOf = (step: Step): Outcome | undefined => outcomes.get(JSON.stringify(step));
  let [objects, earlier, done] = [input.written, new Set<string>(), 0];
  for (let round = 0; ; round++) {
    const planned = plan(objects, input, outcomeOf);
    const installs = [...planned.values()];
    const apiVersions = [...new Set([...input.apiVersions, ...apiVersionsIn(objects)])].sort();
    const apis = apiVersions.join();
    const due = new Map(installs.flatMap(({ steps }) => steps).map((step) => [JSON.stringify(step), step]));
    for (const [key, { tool }] of due) {
      const last = outcomes.get(key);
      if (last !== undefined && (last.apis === apis || (tool !== 'helm' && tool !== 'kustomize'))) due.delete(key);
    }
    const isNew = (key: string): boolean => !earlier.has(key);
    const isSettled = due.size === 0 && planned.size === earlier.size && ![...planned.keys()].some(isNew);
    if (isSettled || round === MAX_ROUNDS || planned.size > MAX_INSTALLS) {
      const withCause = ([key, install]: [string, Install]): Install => {
        const causes = install.steps.map((step) => (outcomeOf(step) ? outcomeOf(step)?.cause : ENDLESS));
        const cause = install.cause ?? causes.find(Boolean) ?? (isNew(key) ? ENDLESS : undefined);
        const missing = install.steps.some((step) => outcomeOf(step)?.isComplete) ? [] : install.missing;
        return cause === undefined ? { ...install, missing } : { ...install, cause };
      };
      return { objects, installs: [...planned].map(withCause) };
    }
    // The builds come first, since they may change the releases.
    const builds = [...due].filter(([, { tool }]) => tool !== 'helm');
    const total = done + due.size;
    const runOne = async ([key, step]: [string, Step]): Promise<void> => {
      outcomes.set(key, { ...(await runner.run(step, apiVersions)), apis });
      progress(++done, total);
    };
    await pMap(builds.length > 0 ? builds : due, runOne, { concurrency: PARALLEL_RENDERS });
    [objects, earlier] = [assemble(input.written, installs, outcomeOf), new Set(planned.keys())];
  }
}

type OutcomeOf = (step: Step) => Outcome | undefined;

/** By a key that is the same for one install, however often it is deployed. */
function plan(
  objects: readonly Placed[],
  { folders, checkout, isSkipped }: Input,
  outcomeOf: OutcomeOf,
): Map<string, Install> {
  const declared = installsIn(objects, checkout).map((install) => ({
    ...install,
    steps: install.steps.filter((step) => step.tool === 'helm' || !isSkipped(step.folder)),
  }));
  const takenBy = (installs: readonly Install[]): Set<string | undefined> =>
    new Set(
      installs.flatMap(({ steps }) =>
        steps.flatMap((step) => (step.tool === 'helm' ? folderOf(step) : [...(outcomeOf(step)?.covered ?? [])])),
      ),
    );
  const taken = takenBy(declared);
  const left = folders.filter(({ steps }) => !steps.some((step) => taken.has(folderOf(step))));
  const keyOf = ({ object, steps, missing, cause }: Install): string =>
    JSON.stringify([object && [identityOf(object), object.madeFrom ?? object.file], steps, missing, cause]);
  return new Map([...left, ...declared].map((each) => [keyOf(each), each]));
}

/** What the installs have made, in place of the files that it was made from. */
function assemble(written: readonly Placed[], installs: readonly Install[], outcomeOf: OutcomeOf): Placed[] {
  const namesakes = groupBy(written, (each) => `${each.kind}/${nameIn(each)}`);
  const covered = new Set<string>();
  const made = installs.flatMap(({ subject, object, steps }) =>
    steps.flatMap((step) => {
      const { manifests = [], covered: own = new Set<string>() } = outcomeOf(step) ?? {};
      for (const path of own) covered.add(path);
      const madeFrom = object?.madeFrom ?? subject.file;
      return manifests.map((manifest) => {
        const sources = namesakes.get(`${manifest.kind}/${nameIn(manifest)}`) ?? [];
        // Output has no lines of its own, so it stands where it was written, or else at what installs it.
        const { file, line } = sources.find((each) => own.has(resolve(each.file))) ?? subject;
        const origin = manifest.file === OUTPUT ? { file, lineOf: () => line } : { file: relative('.', manifest.file) };
        const result = placed({ ...manifest, ...origin });
        return { ...result, namespace: result.namespace ?? step.namespace, madeFrom };
      });
    }),
  );
  return [...written.filter(({ file }) => !covered.has(resolve(file))), ...made];
}

function apiVersionsIn(objects: readonly Placed[]): string[] {
  return objects
    .flatMap(({ kind, value }) =>
      kind === 'CustomResourceDefinition' ? (crdSchema.safeParse(value.spec).data ?? []) : [],
    )
    .flatMap(({ group, names, versions }) =>
      versions.flatMap(({ name }) => [`${group}/${name}`, `${group}/${name}/${names.kind}`]),
    );
}
