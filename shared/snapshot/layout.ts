// Which files of a repository are manifests, and which are parts of charts and kustomizations, or never deployed.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
// The main entry has its dependencies bundled in, where the SBOM would miss them.
import { minimatch } from 'minimatch/raw';
import pMap from 'p-map';
import type { FileProblem } from '../files/document.js';
import { type FilesReading, readDocuments, readText } from '../files/read-files.js';
import { type Chart, readChart } from './chart.js';
import { type Kustomization, readKustomizations } from './kustomize.js';
import { isRecord } from '../core/base/json.js';
import { foldersAbove } from './checkout.js';

export interface Layout {
  /** The manifests alone. */
  readonly reading: FilesReading;
  readonly notices: readonly FileProblem[];
  /** These two are absolute: what was named, and every file that was read. */
  readonly paths: readonly string[];
  readonly files: ReadonlySet<string>;
  readonly kustomizations: ReadonlyMap<string, Kustomization>;
  readonly charts: readonly Chart[];
  readonly isSkipped: (path: string) => boolean;
}

const CHART_PART = /^(Chart\.yaml|values.*|requirements\.yaml|templates|charts|crds|ci|tests|files)$/;
export const TEMPLATE = /\{\{|\{%/;
export const IS_TEMPLATE = "skipped, since it is another tool's template";

export async function readLayout(given: readonly string[], skip: readonly string[]): Promise<Layout> {
  const paths = given.filter((path) => path !== '-').map((path) => resolve(path));
  const isSkipped = matcherOf(skip, paths);
  const charts = new Set<string>();
  const { documents, problems, foundInFolders } = await readDocuments(given, (path) => {
    if (isSkipped(path)) return true;
    const isChartPart = CHART_PART.test(basename(path)) && existsSync(join(dirname(path), 'Chart.yaml'));
    if (isChartPart) charts.add(resolve(dirname(path)));
    return isChartPart;
  });
  const named = new Set([...documents, ...problems].map(({ file }) => file));
  const files = new Set([...named].flatMap((file) => (file === 'stdin' ? [] : resolve(file))));
  const kustomizations = await readKustomizations(files);
  const all = (pathsOf: (each: Kustomization) => readonly string[]): Set<string> =>
    new Set([...kustomizations.values()].flatMap(pathsOf));
  const parts = all(({ file, patchFiles }) => [file, ...patchFiles]);
  const [data, listed] = [all(({ dataFiles }) => dataFiles), all(({ resources }) => resources)];
  const broken = new Set(problems.map(({ file }) => file));

  const applications = new Set(
    documents
      .filter(({ value }) => isRecord(value) && /^Application(Set)?$/.test(String(value.kind)))
      .map(({ file }) => resolve(file)),
  );
  // Beside the kustomization that installs Argo CD, which lists no Application, lies the one that is applied by hand.
  const isRootApplication = (path: string): boolean =>
    applications.has(path) && !kustomizations.get(dirname(path))?.resources.some((each) => applications.has(each));

  const [whole, notices]: [Set<string>, FileProblem[]] = [new Set(), []];
  for (const file of named) {
    const path = resolve(file);
    const isOptional = foundInFolders.has(file) && !listed.has(path);
    if (parts.has(path) || (isOptional && data.has(path))) continue;
    if (isOptional && kustomizations.has(dirname(path)) && !isRootApplication(path))
      notices.push({ file, message: 'skipped, since the kustomization beside it does not list it' });
    else if (isOptional && broken.has(file) && TEMPLATE.test(await readText(file).catch(() => '')))
      notices.push({ file, message: IS_TEMPLATE });
    else whole.add(file);
  }
  const reading = {
    documents: documents.filter(({ file }) => whole.has(file)),
    problems: problems.filter(({ file }) => whole.has(file)),
    foundInFolders,
  };
  return {
    reading,
    notices,
    paths,
    files,
    kustomizations,
    isSkipped,
    charts: await pMap(charts, readChart, { concurrency: 8 }),
  };
}

/** A glob may start at the current folder or at one that was named. Without a slash it matches at any depth. */
function matcherOf(globs: readonly string[], named: readonly string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => glob.replace(/^\.\/|\/+$/g, ''));
  const spellingsOf = (path: string): string[] =>
    [resolve(path), ...['.', ...named].map((root) => relative(root, path))].flatMap((each) => [each, `${each}/`]);
  const isWithin = (path: string): boolean => named.some((root) => path.startsWith(join(root, sep)));
  return (path) =>
    patterns.some((pattern) =>
      [path, ...foldersAbove(path).filter(isWithin)]
        .flatMap(spellingsOf)
        .some((each) => minimatch(each, pattern, { dot: true, matchBase: true })),
    );
}
