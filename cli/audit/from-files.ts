import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { KubeObject } from '../../shared/cluster/cluster.js';
import { type Kind, KINDS, knownKind } from '../../shared/cluster/kinds.js';
import type { Gap, Origin, Subject } from '../../shared/core/audit/index.js';
import { describeSubject, subjectKey } from '../../shared/core/audit/subject.js';
import { InputError } from '../../shared/core/errors.js';
import { type Parsed, parseWith } from '../../shared/core/json.js';
import { optional } from '../../shared/core/objects.js';
import { formatSettings, parseSettings, type Settings } from '../../shared/core/settings.js';
import { describeProblem, type FileProblem } from '../../shared/files/document.js';
import { type Manifest, manifestsOf, problemIn } from '../../shared/files/manifests.js';
import { readDocuments } from '../../shared/files/read-files.js';
import type { SettingFlags } from '../options.js';
import { tell } from '../output/terminal.js';
import { ownSettings, settingsForReading } from '../session.js';
import { misspeltKind } from './misspelt-kind.js';
import { objectionTo } from './schemas.js';
import { type Scene, Snapshot } from './snapshot.js';
import { targetedIn } from './targets.js';

export interface FileFlags extends SettingFlags {
  readonly filename: readonly string[];
  readonly namespace?: string;
}

const text = optional(z.string());
const namedSchema = z.object({
  metadata: z
    .looseObject({
      name: text,
      generateName: text,
      namespace: text,
      uid: text,
      resourceVersion: z.unknown().optional(),
    })
    .refine(({ name, generateName }) => name || generateName, 'needs a name'),
});

/** A bad document becomes a gap, and the rest is still read. */
export async function sceneFromFiles(flags: FileFlags): Promise<Scene> {
  ownSettings(flags);
  const reading = await readDocuments(flags.filename);
  const { manifests, problems, skipped } = manifestsOf(reading);
  for (const notice of skipped) tell(`notice: ${describeProblem(notice)}`);
  if (reading.documents.length === skipped.length && problems.length === 0) {
    const named = flags.filename.map((path) => (path === '-' ? 'stdin' : path)).join(', ');
    throw new InputError(`found no manifest in ${named}; name YAML or JSON files, or a folder of them`);
  }

  const snapshot = new Snapshot();
  const loaded = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const kind = knownKind(manifest.kind, manifest.apiVersion);
    if (kind === undefined) {
      const message = misspeltKind(manifest);
      if (message !== undefined) problems.push({ file: manifest.file, line: manifest.lineOf(['kind']), message });
      continue;
    }
    const object = toObject(kind, manifest, flags.namespace ?? 'default');
    if (!object.ok) {
      const problem = problemIn(manifest, object.problem);
      problems.push({ ...problem, message: `${kind}: ${problem.message}` });
      continue;
    }
    const { name = '', namespace = '' } = snapshot.load(kind, object.value).metadata;
    remember(loaded, { namespace, kind, name }, manifest);
  }
  snapshot.implyNamespaces();

  const originOf = (subject: Subject): Origin | undefined => {
    const manifest = loaded.get(subjectKey(subject.kind === 'Namespace' ? { ...subject, namespace: '' } : subject));
    return manifest && { file: manifest.file, line: manifest.lineOf() };
  };
  const settings = await withSomeTarget(await settingsForReading(snapshot, flags), snapshot);
  return { snapshot, settings, gaps: problems.map(toGap), originOf };
}

/** As the API server would name and place it. */
function toObject(kind: Kind, manifest: Manifest, fallbackNamespace: string): Parsed<KubeObject> {
  const named = parseWith(namedSchema, manifest.value);
  if (!named.ok) return named;
  const { name, generateName, namespace, ...rest } = named.value.metadata;
  const metadata = {
    ...rest,
    name: name || `${generateName}(line ${manifest.lineOf()})`,
    namespace: KINDS[kind].namespaced ? namespace || fallbackNamespace : undefined,
    resourceVersion: undefined,
  };
  const value = { ...manifest.value, metadata };
  const problem = objectionTo(kind, value);
  return problem === undefined ? { ok: true, value } : { ok: false, problem };
}

/** As with kubectl apply, the last of two namesakes counts. */
function remember(loaded: Map<string, Manifest>, subject: Subject, manifest: Manifest): void {
  const earlier = loaded.get(subjectKey(subject));
  loaded.set(subjectKey(subject), manifest);
  if (earlier === undefined || isDeepStrictEqual(earlier.value, manifest.value)) return;
  const message = `${describeSubject(subject)} replaces the one at ${earlier.file}:${earlier.lineOf()}`;
  tell(`notice: ${describeProblem({ file: manifest.file, line: manifest.lineOf(), message })}`);
}

/** A rendered chart has neither labels nor Packages, and is meant as a whole. A selection of one's own is kept. */
async function withSomeTarget(settings: Settings, snapshot: Snapshot): Promise<Settings> {
  const [given, standard] = [formatSettings(settings), formatSettings(parseSettings())];
  const selects = (['namespaces', 'namespaceSelector', 'helmReleaseSelector'] as const).some(
    (name) => given[name] !== standard[name],
  );
  return selects || (await targetedIn(snapshot, settings)).namespaces.length > 0
    ? settings
    : { ...settings, namespaces: ['*'] };
}

function toGap({ file, line, message }: FileProblem): Gap {
  return {
    file,
    ...(line !== undefined && { line }),
    message,
    effect: 'It is left out of the report.',
    mayHideBlockers: true,
  };
}
