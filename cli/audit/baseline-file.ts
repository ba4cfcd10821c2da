import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { type Baseline, baselineSchema } from '../../shared/core/audit/baseline.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { parseWith } from '../../shared/core/base/json.js';
import { describeProblem } from '../../shared/files/document.js';
import { problemIn } from '../../shared/files/manifests.js';
import { readAllDocuments } from '../../shared/files/read-files.js';

export async function readBaseline(file: string): Promise<Baseline> {
  const [document, second] = await readAllDocuments([file]);
  const fix = 'so it is no baseline; fix it, or give --write-baseline the name of a new file';
  if (document === undefined || second !== undefined)
    throw new InputError(`${file} does not hold one document, ${fix}`);
  const parsed = parseWith(baselineSchema, document.value);
  if (parsed.ok) return parsed.value;
  throw new InputError(`${describeProblem(problemIn(document, parsed.problem))}, ${fix}`);
}

/** The baseline that is about to be replaced. Any other file in its place is an error, so that none is lost. */
export function readEarlierBaseline(file: string): Promise<Baseline | undefined> {
  return existsSync(file) ? readBaseline(file) : Promise.resolve(undefined);
}

export async function writeBaseline(file: string, baseline: Baseline): Promise<void> {
  await writeFile(file, `${JSON.stringify(baseline, undefined, 2)}\n`).catch((error: unknown) => {
    throw new InputError(`cannot write the baseline ${file}: ${messageOf(error)}`);
  });
}
