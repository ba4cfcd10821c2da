import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Cluster, KubeObject } from '../cluster/cluster.js';
import { describedPods } from '../core/kube/custom-resource.js';
import { CUSTOM, groupOf, infoOf, isCustom, type Kind, knownKind, nameOf } from '../core/kube/kinds.js';
import type { Gap, Origin } from '../core/audit/index.js';
import { describeObject, objectKey, type ObjectRef } from '../core/kube/object-ref.js';
import type { Unrendered } from '../core/audit/unrendered.js';
import { declared, isArgoApplication, isFluxKustomization } from '../core/audit/written.js';
import { InputError } from '../core/base/errors.js';
import { type Parsed, parseWith } from '../core/base/json.js';
import { isKubeletStats, kubeletStatsSchema } from '../core/kube/kubelet-stats.js';
import { optional } from '../core/kube/objects.js';
import { formatSettings, parseSettings, type Settings } from '../core/settings/settings.js';
import type { Document, FileProblem } from '../files/document.js';
import { type Manifest, manifestsOf, problemIn } from '../files/manifests.js';
import { misspeltKind } from './misspelt-kind.js';
import { readOptionalEvidence } from './optional-evidence.js';
import { type AuditSource, Snapshot } from './snapshot.js';
import { type Placed, Repository } from './repository.js';
import { encryptedFile, isEncrypted, reasonToSkip, withVariable } from './set-aside.js';
import { contextFor } from './simulate.js';
import { ClusterReader } from '../cluster/cluster-reader.js';

export interface FileOptions {
  readonly filename?: readonly string[] | undefined;
  readonly kustomize?: readonly string[] | undefined;
  readonly namespace?: string;
  /** The files may hold the settings ConfigMap. */
  readonly settingsOf: (cluster: Cluster) => Promise<Settings>;
  readonly onNotice: (notice: FileProblem) => void;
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
export async function readFiles(options: FileOptions): Promise<AuditSource> {
  const { filename = [], kustomize = [], onNotice } = options;
  const repository = await Repository.read(filename, kustomize);
  const { reading } = repository;
  const documents = reading.documents.filter(({ value }) => !isKubeletStats(value));
  const { problems, skipped, ...found } = manifestsOf({ ...reading, documents });
  const isEmpty = reading.documents.length === skipped.length && problems.length === 0;
  const kept = found.manifests.filter((manifest) => {
    const message = reasonToSkip(manifest);
    if (message !== undefined) skipped.push({ file: manifest.file, line: manifest.lineOf(), message });
    return message === undefined;
  });
  for (const notice of skipped) onNotice(notice);
  const manifests = repository.place(kept);
  const unrendered = await repository.unrendered(manifests);
  if (isEmpty && unrendered.length === 0) {
    const named = [...filename, ...kustomize].map((path) => (path === '-' ? 'stdin' : path)).join(', ');
    throw new InputError(`found no manifest in ${named}; name YAML or JSON files, or a folder of them`);
  }

  const stats = reading.documents
    .filter(({ value }) => isKubeletStats(value))
    .flatMap((each) => statsIn(each, problems));
  const snapshot = new Snapshot();
  const { loaded, hidden } = load(manifests, snapshot, options, problems);
  unrendered.push(...hidden);
  snapshot.implyNamespaces(unrendered.flatMap(({ target }) => target ?? []));

  const originOf = (subject: ObjectRef): Origin | undefined => {
    const manifest = loaded.get(objectKey(subject.kind === 'Namespace' ? { ...subject, namespace: '' } : subject));
    return manifest && { file: manifest.file, line: manifest.lineOf() };
  };
  const settings = await withSomeTarget(await options.settingsOf(snapshot), snapshot);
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
  { namespace: defaultNamespace = 'default', onNotice }: FileOptions,
  problems: FileProblem[],
): { loaded: Map<string, Manifest>; hidden: Unrendered[] } {
  const substitutes = manifests.some((each) => isFluxKustomization(each) && declared(each).spec.postBuild);
  const unfilled: Unrendered[] = [];
  const [loaded, encrypted] = [new Map<string, Manifest>(), new Map<string, Manifest>()];
  for (const manifest of manifests) {
    if (manifest.kind.startsWith('ENC[')) encrypted.set(manifest.file, manifest);
    const kind = knownKind(manifest.kind, manifest.apiVersion) ?? kindDescribingPods(manifest);
    // Only a rollout reads claims, and one in a file must not bring its namespace into the audit.
    if (kind === 'PersistentVolumeClaim') continue;
    if (kind === undefined) {
      const message = misspeltKind(manifest);
      if (message !== undefined) problems.push({ file: manifest.file, line: manifest.lineOf(['kind']), message });
      continue;
    }
    const { subject, problem } = addTo(snapshot, kind, manifest, defaultNamespace);
    if (problem === undefined) remember(loaded, subject, manifest, onNotice);
    else if (isEncrypted(manifest)) encrypted.set(manifest.file, manifest);
    else if (substitutes && problem.message.includes('${')) unfilled.push(withVariable(subject, problem));
    else problems.push({ ...problem, message: `${nameOf(kind)}: ${problem.message}` });
  }
  const stillUnfilled = unfilled.filter((each) => !loaded.has(objectKey(each)));
  return { loaded, hidden: [...[...encrypted.values()].map(encryptedFile), ...stillUnfilled] };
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
  if (!group.includes('.') || isArgoApplication(manifest) || misspeltKind(manifest) !== undefined) return undefined;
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
  const metadata = {
    ...rest,
    name: name || `${generateName}(line ${manifest.lineOf()})`,
    namespace: isNamespaced(kind) ? namespace : undefined,
    resourceVersion: undefined,
  };
  return { ok: true, value: { ...manifest.value, metadata } };
}

/** As with kubectl apply, the last of two namesakes counts. */
function remember(
  loaded: Map<string, Manifest>,
  subject: ObjectRef,
  manifest: Manifest,
  onNotice: FileOptions['onNotice'],
): void {
  const earlier = loaded.get(objectKey(subject));
  loaded.set(objectKey(subject), manifest);
  if (earlier === undefined || isDeepStrictEqual(earlier.value, manifest.value)) return;
  const message = `${describeObject(subject)} replaces the one at ${earlier.file}:${earlier.lineOf()}`;
  onNotice({ file: manifest.file, line: manifest.lineOf(), message });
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
