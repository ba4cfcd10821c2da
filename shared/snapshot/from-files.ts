import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Cluster, KubeObject } from '../cluster/cluster.js';
import { describedPods } from '../core/kube/custom-resource.js';
import { CUSTOM, groupOf, infoOf, isCustom, type Kind, knownKind, nameOf } from '../core/kube/kinds.js';
import type { Gap, Origin } from '../core/audit/index.js';
import { describeObject, objectKey, type ObjectRef } from '../core/kube/object-ref.js';
import { installs, type Unrendered } from '../core/audit/gitops/unrendered.js';
import { InputError } from '../core/base/errors.js';
import { isRecord, type Parsed, parseWith } from '../core/base/json.js';
import { isKubeletStats, kubeletStatsSchema } from '../core/kube/kubelet-stats.js';
import { optional, stringMapSchema } from '../core/kube/objects.js';
import { formatSettings, parseSettings, type Settings } from '../core/settings/settings.js';
import type { Document, FileProblem } from '../files/document.js';
import { type Manifest, manifestsOf, problemIn } from '../files/manifests.js';
import { misspeltKind } from './misspelt-kind.js';
import { readOptionalEvidence } from './optional-evidence.js';
import { type AuditSource, NAME_LABEL, Snapshot } from './snapshot.js';
import { type RenderOptions, Repository } from './repository.js';
import { encryptedFile, inUnknownNamespace, isEncrypted, reasonToSkip, withVariable } from './set-aside.js';
import { contextFor } from './simulate.js';
import { ClusterReader } from '../cluster/cluster-reader.js';
import { nameIn } from '../core/audit/gitops/written.js';
import { fillsInVariables } from '../core/audit/gitops/flux.js';
import type { Placed } from './placed.js';
import { IS_TEMPLATE, readLayout, TEMPLATE } from './layout.js';
import { namesOfTwins } from './twins.js';
import type { FilesReading } from '../files/read-files.js';
import { matchesSelector } from '../core/kube/selector.js';

export interface FileOptions extends RenderOptions {
  readonly filename?: readonly string[] | undefined;
  readonly skip?: readonly string[];
  /** The files may hold the settings ConfigMap. */
  readonly settingsOf: (cluster: Cluster) => Promise<Settings>;
  readonly onNotice: (notice: FileProblem) => void;
}

/** Others refer to these by name, and none makes pods. */
const UNIQUE_KINDS: readonly Kind[] = ['Node', 'LimitRange', 'HelmRelease', 'Package', 'PackageSource'];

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
export async function readFiles(options: FileOptions): Promise<AuditSource> {
  const { filename = [], kustomize = [], skip = [], onNotice } = options;
  const layout = await readLayout(filename, skip);
  const { reading } = layout;
  const documents = reading.documents.filter(({ value }) => !isKubeletStats(value));
  const { problems, skipped, ...found } = manifestsOf({ ...reading, documents });
  const { objects, ...deployed } = await Repository.deploy(found.manifests, layout, options);
  const isEmpty = reading.documents.length === skipped.length && problems.length + objects.length === 0;
  const manifests = objects.filter((manifest) => {
    const message = reasonToSkip(manifest);
    if (message !== undefined) skipped.push({ file: manifest.file, line: manifest.lineOf(), message });
    return message === undefined;
  });
  for (const notice of [...layout.notices, ...skipped]) onNotice(notice);
  if (isEmpty && deployed.unrendered.length === 0) {
    const named = [...filename, ...kustomize].map((path) => (path === '-' ? 'stdin' : path)).join(', ');
    throw new InputError(`found no manifest in ${named}; name YAML or JSON files, or a folder of them`);
  }

  const stats = reading.documents
    .filter(({ value }) => isKubeletStats(value))
    .flatMap((each) => statsIn(each, problems));
  const snapshot = new Snapshot();
  const { loaded, hidden } = load(manifests, snapshot, { ...options, ...reading }, problems);
  const unrendered = [...deployed.unrendered, ...hidden];
  snapshot.implyNamespaces(unrendered.flatMap(({ targets }) => targets ?? []));

  const originOf = (subject: ObjectRef): Origin | undefined => {
    const manifest = loaded.get(objectKey(subject.kind === 'Namespace' ? { ...subject, namespace: '' } : subject));
    return manifest && { file: manifest.file, line: manifest.lineOf() };
  };
  const given = await options.settingsOf(snapshot);
  preferSelected(manifests, snapshot, given);
  const settings = await withSomeTarget(given, snapshot);
  const evidence = await readOptionalEvidence(snapshot, snapshot, settings);
  return { snapshot, settings, gaps: problems.map(toGap), originOf, stats, optional: evidence, unrendered };
}

function statsIn(document: Document, problems: FileProblem[]): AuditSource['stats'] {
  const parsed = parseWith(kubeletStatsSchema, document.value);
  if (!parsed.ok) problems.push(problemIn(document, parsed.problem));
  return parsed.ok ? parsed.value : [];
}

/** Puts each manifest into the snapshot, or adds its problem. `hidden` is what SOPS or Flux has yet to fill in. */
function load(
  manifests: readonly Placed[],
  snapshot: Snapshot,
  { namespace: defaultNamespace = 'default', onNotice, foundInFolders }: FileOptions & FilesReading,
  problems: FileProblem[],
): { loaded: Map<string, Manifest>; hidden: Unrendered[] } {
  const substitutes = manifests.some(fillsInVariables);
  const [unfilled, filled]: [Unrendered[], Set<string>] = [[], new Set()];
  const [loaded, encrypted] = [new Map<string, Manifest>(), new Map<string, Placed>()];
  const twins = namesOfTwins(manifests, defaultNamespace);
  const setAside = (manifest: Placed, subject: ObjectRef, problem: FileProblem): void => {
    if (isEncrypted(manifest)) encrypted.set(manifest.file, manifest);
    else if (substitutes && problem.message.includes('${')) unfilled.push(withVariable(subject, problem));
    else if (!manifest.madeFrom && foundInFolders.has(manifest.file) && TEMPLATE.test(problem.message))
      onNotice({ ...problem, message: IS_TEMPLATE });
    else problems.push({ ...problem, message: `${subject.kind}: ${problem.message}` });
  };
  for (const manifest of manifests) {
    if (manifest.kind.startsWith('ENC[')) encrypted.set(manifest.file, manifest);
    const kind = knownKind(manifest.kind, manifest.apiVersion) ?? kindDescribingPods(manifest);
    // The audit reads neither, and one in a file must not bring its namespace in.
    if (kind === 'PersistentVolumeClaim' || kind === 'Service') continue;
    if (kind === undefined) {
      const message = misspeltKind(manifest);
      if (message !== undefined) problems.push({ file: manifest.file, line: manifest.lineOf(['kind']), message });
      continue;
    }
    const twin = UNIQUE_KINDS.includes(kind) ? undefined : twins.get(manifest);
    const { subject, problem } = addTo(snapshot, kind, twin ? renamed(manifest, twin) : manifest, defaultNamespace);
    const plain = twin ? { ...subject, name: nameIn(manifest) } : subject;
    if (problem === undefined) {
      remember(loaded, subject, manifest, onNotice);
      filled.add(objectKey(plain));
    } else setAside(manifest, plain, problem);
  }
  const stillUnfilled = unfilled.filter((each) => !filled.has(objectKey(each)));
  const unplaced = substitutes ? manifests.flatMap(inUnknownNamespace) : [];
  return { loaded, hidden: [...[...encrypted.values()].map(encryptedFile), ...stillUnfilled, ...unplaced] };
}

function renamed(manifest: Placed, name: string): Placed {
  const { metadata } = manifest.value;
  return { ...manifest, value: { ...manifest.value, metadata: { ...(isRecord(metadata) && metadata), name } } };
}

/** Of two clusters' Namespaces of one name, one that is selected wins. */
function preferSelected(manifests: readonly Placed[], snapshot: Snapshot, { namespaceSelector }: Settings): void {
  for (const manifest of manifests) {
    const object = manifest.kind === 'Namespace' ? toObject('Namespace', manifest, '') : undefined;
    const labels = stringMapSchema.safeParse(object?.ok && object.value.metadata.labels).data;
    if (object?.ok && labels && namespaceSelector && matchesSelector(namespaceSelector, labels))
      snapshot.addChecked('Namespace', object.value);
  }
}

function addTo(
  snapshot: Snapshot,
  kind: Kind,
  manifest: Placed,
  defaultNamespace: string,
): { subject: ObjectRef; problem: FileProblem | undefined } {
  const object = toObject(kind, manifest, manifest.namespace ?? defaultNamespace);
  const objection = object.ok ? snapshot.addChecked(kind, object.value) : object.problem;
  const { name = '', namespace = '' } = object.ok ? object.value.metadata : {};
  const problem = objection === undefined ? undefined : problemIn(manifest, objection);
  return { subject: { namespace, kind: nameOf(kind), name }, problem };
}

/** For a custom resource outside the table, where its spec holds a pod template or a memory request. */
function kindDescribingPods(manifest: Manifest): Kind | undefined {
  const group = groupOf(manifest.apiVersion);
  if (!group.includes('.') || installs(manifest) || misspeltKind(manifest) !== undefined) return undefined;
  const pods = describedPods(manifest.kind, manifest.value, undefined);
  return pods.ok && pods.value.length > 0 ? `${manifest.kind}.${group}` : undefined;
}

/** Of a kind outside the table only the name can tell. */
function isNamespaced(kind: Kind): boolean {
  return isCustom(kind) && !CUSTOM.has(kind) ? !/^Cluster[A-Z]/.test(kind) : infoOf(kind).namespaced;
}

/** As the API server would name and place it. */
function toObject(kind: Kind, manifest: Manifest, namespace: string): Parsed<KubeObject> {
  const named = parseWith(namedSchema, manifest.value);
  if (!named.ok) return named;
  const { name, generateName, ...rest } = named.value.metadata;
  const labels = rest.labels ?? {};
  const metadata = {
    ...rest,
    name: name || `${generateName}(line ${manifest.lineOf()})`,
    namespace: isNamespaced(kind) ? namespace : undefined,
    resourceVersion: undefined,
    ...(kind === 'Namespace' && isRecord(labels) && { labels: { ...labels, [NAME_LABEL]: name } }),
  };
  return { ok: true, value: { ...manifest.value, metadata } };
}

/** Of two namesakes that make no pods, the last counts, as with kubectl apply. */
function remember(
  loaded: Map<string, Manifest>,
  subject: ObjectRef,
  manifest: Manifest,
  onNotice: FileOptions['onNotice'],
): void {
  const earlier = loaded.get(objectKey(subject));
  loaded.set(objectKey(subject), manifest);
  if (earlier === undefined || isDeepStrictEqual(contentOf(earlier), contentOf(manifest))) return;
  const message = `${describeObject(subject)} replaces the one at ${earlier.file}:${earlier.lineOf()}`;
  onNotice({ file: manifest.file, line: manifest.lineOf(), message });
}

function contentOf({ value }: Manifest): unknown {
  return { ...value, metadata: undefined };
}

/** A rendered chart has neither labels nor Packages, and is meant as a whole. A selection of one's own is kept. */
async function withSomeTarget(settings: Settings, snapshot: Snapshot): Promise<Settings> {
  const [given, standard] = [formatSettings(settings), formatSettings(parseSettings())];
  const selects = (['namespaces', 'namespaceSelector', 'helmReleaseSelector'] as const).some(
    (name) => given[name] !== standard[name],
  );
  const scopes = await new ClusterReader(contextFor(snapshot, settings), settings).scopes();
  return selects || scopes.some(({ isInScope }) => isInScope) ? settings : { ...settings, namespaces: ['*'] };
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
