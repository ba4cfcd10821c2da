// Objects that stand for workloads without showing them, and whether those workloads are among the files.
import { groupBy } from '../base/group-by.js';
import { describedPods } from '../kube/custom-resource.js';
import { groupOf } from '../kube/kinds.js';
import { isNamespaceName } from '../kube/selector.js';
import { isWorkloadKind, type Workload } from '../kube/workload.js';
import { shellCommand } from '../base/shell.js';
import type { Advice, Origin } from './findings/rules.js';
import {
  argoRendering,
  fluxRendering,
  helmRendering,
  operand,
  renderedChartFile,
  renderedFile,
  type Rendering,
  saved,
} from './render-commands.js';
import { referenceIn, Sources } from './sources.js';
import type { ObjectRef } from '../kube/object-ref.js';
import {
  type Declared,
  declared,
  isArgoApplication,
  isFluxKustomization,
  markedSchema,
  type ManifestObject,
} from './written.js';

export interface Unrendered extends ObjectRef, Advice, Origin {
  /** Where its workloads would run, if that is known. */
  readonly target?: string | undefined;
  /** What its inline values say of pods. */
  readonly values?: readonly Workload[];
}

export interface Repository {
  readonly objects: readonly ManifestObject[];
  /** Its URLs, as git knows them. */
  readonly remotes: readonly string[];
  /** The folders of the Helm charts in it. */
  readonly charts: readonly string[];
  /** The files of the render commands that are in the input, by name. One that a person has made has no stamp. */
  readonly stamps: ReadonlyMap<string, string | undefined>;
  fingerprint(text: string): string;
  /** Whether a path of the repository in which `file` lies is a folder of plain manifests in the input. */
  hasFolder(file: string, path: string): boolean;
}

interface Facts extends Repository {
  readonly marks: ReadonlySet<string>;
  readonly sources: Sources;
  /** By the file that each is rendered to. */
  readonly byFile: ReadonlyMap<string, readonly Declared[]>;
}

const FIX = 'Render it, and add -f rendered to the audit.';

export function findUnrendered(repository: Repository): Unrendered[] {
  const { objects, remotes, charts, stamps } = repository;
  const candidates = objects
    .filter((each) => isHelmRelease(each) || isFluxKustomization(each) || isArgoApplication(each))
    .map(declared);
  const unused = charts.filter(
    (chart) => !stamps.has(renderedChartFile(chart)) && !candidates.some((each) => usesChart(each, chart)),
  );
  if (candidates.length === 0) return unused.map(describeChart);
  const facts = {
    ...repository,
    marks: new Set(objects.flatMap(marksOf)),
    sources: new Sources(objects, remotes),
    byFile: groupBy(candidates, renderedFile),
  };
  return [...candidates.flatMap((each) => judge(each, facts) ?? []), ...unused.map(describeChart)];
}

function isHelmRelease({ kind, apiVersion }: ManifestObject): boolean {
  return kind === 'HelmRelease' && groupOf(apiVersion) === 'helm.toolkit.fluxcd.io';
}

function usesChart({ spec }: Declared, folder: string): boolean {
  const path = referenceIn(spec)?.kind === 'GitRepository' ? spec.chart?.spec.chart : spec.source?.path;
  return path !== undefined && `/${folder}`.endsWith(`/${path.replace(/^\.\/|\/$/g, '')}`);
}

function judge(object: Declared, facts: Facts): Unrendered | undefined {
  const { kind, name } = object;
  const file = renderedFile(object);
  const found = facts.stamps.get(file);
  const toRender = (message: string): Unrendered => {
    const rendering = renderingOf(object, facts.sources);
    const mend = rendering.caveat === undefined ? FIX : `${FIX} ${rendering.caveat}`;
    const command = saved(rendering, file, stampOf(object, facts));
    return { ...describe(object), values: valuesOf(object), message, mend, command };
  };

  if (found === undefined)
    return facts.stamps.has(file) || isInInput(object, facts)
      ? undefined
      : toRender(`The workloads of ${kind} ${name} are not in the input, so they were not judged.`);
  const rendered = facts.byFile.get(file)?.find((each) => stampOf(each, facts) === found);
  if (rendered === undefined)
    return toRender(`${kind} ${name} has changed since it was rendered, so it was judged as it was.`);
  if (stampOf(object, facts) !== found)
    return {
      ...describe(object),
      message: `${kind} ${name} was not judged, since the one of that name in ${rendered.file} was rendered in its place.`,
      mend: "Audit each cluster's folder by itself.",
    };
  const { missing } = facts.sources.inputsOf(object);
  if (missing.length === 0) return undefined;
  return {
    ...describe(object),
    message: `${kind} ${name} was rendered without ${missing.join(' and ')}, so its real workloads may differ.`,
    mend: 'Render it in full yourself, to the same file, or accept this finding in a baseline.',
  };
}

/** It changes with whatever the render command reads of the input. */
function stampOf(object: Declared, facts: Facts): string {
  const values = facts.sources.inputsOf(object).layers.map(({ configMap }) => configMap.value.data);
  return facts.fingerprint(JSON.stringify([object.value.spec, facts.sources.of(object)?.value.spec, values]));
}

/** What an object's labels say of who deployed it. Any object may carry a release's name, so only a workload counts there. */
function marksOf({ kind, value, namespace = '' }: ManifestObject): string[] {
  const { labels, annotations } = markedSchema.parse(value.metadata);
  const flux = (tool: string): string =>
    `${tool} ${labels[`${tool}.toolkit.fluxcd.io/namespace`]}/${labels[`${tool}.toolkit.fluxcd.io/name`]}`;
  const instances = isWorkloadKind(kind) ? [labels['app.kubernetes.io/instance'], labels.release] : [];
  // A workload that is written by hand beside a release, such as its exporter, often has its instance label too.
  const isHelms =
    [labels['app.kubernetes.io/managed-by'], labels.heritage].includes('Helm') ||
    labels['helm.sh/chart'] ||
    labels.chart;
  const releases = isWorkloadKind(kind)
    ? [annotations['meta.helm.sh/release-name'], ...(isHelms ? instances : [])]
    : [];
  return [
    flux('helm'),
    flux('kustomize'),
    `argo ${annotations['argocd.argoproj.io/tracking-id']?.split(':')[0]}`,
    ...instances.flatMap((name) => (name ? `instance ${namespace}/${name}` : [])),
    ...releases.flatMap((name) => (name ? `release ${namespace}/${name}` : [])),
  ];
}

function isInInput(object: Declared, facts: Facts): boolean {
  const { kind, file, name, namespace, spec } = object;
  const { marks, sources } = facts;
  const isMarked = (mark: string, value: string, target: string | undefined): boolean =>
    marks.has(`${mark} ${target}/${value}`) || marks.has(`${mark} /${value}`);
  const hasFolder = (path: string): boolean => !sources.isElsewhere(object) && facts.hasFolder(file, path);
  const isReleaseThere = (): boolean =>
    marks.has(`helm ${namespace}/${name}`) || isMarked('release', releaseOf(object), spec.targetNamespace ?? namespace);
  const isKustomizationThere = (): boolean =>
    marks.has(`kustomize ${namespace}/${name}`) || (!spec.patches && !spec.components && hasFolder(spec.path ?? ''));
  const isApplicationThere = (): boolean => {
    const { path, helm, kustomize, plugin } = spec.source ?? {};
    const isPlain = path !== undefined && !helm && !kustomize && !plugin;
    return (
      marks.has(`argo ${name}`) ||
      isMarked('instance', name, spec.destination?.namespace) ||
      (isPlain && hasFolder(path))
    );
  };
  if (kind === 'HelmRelease') return isReleaseThere();
  if (kind === 'Kustomization') return isKustomizationThere();
  return kind === 'Application' && isApplicationThere();
}

function releaseOf({ name, spec }: Declared): string {
  return spec.releaseName ?? (spec.targetNamespace ? `${spec.targetNamespace}-${name}` : name);
}

function renderingOf(object: Declared, sources: Sources): Rendering {
  if (object.kind === 'HelmRelease') return helmRendering(object, releaseOf(object), sources);
  return object.kind === 'Kustomization' ? fluxRendering(object, sources) : argoRendering(object);
}

function describe({ kind, name, namespace, file, line, spec }: Declared): Omit<Unrendered, keyof Advice> {
  const target = kind === 'HelmRelease' ? (spec.targetNamespace ?? namespace) : undefined;
  const isKnown = target !== undefined && isNamespaceName(target);
  return { kind, name, namespace: namespace ?? '', file, line, target: isKnown ? target : undefined };
}

function valuesOf({ kind, name, spec, value }: Declared): Workload[] {
  if (kind === 'Kustomization') return [];
  const searched = kind === 'HelmRelease' ? { values: spec.values } : value.spec;
  const pods = describedPods(kind, { metadata: { name }, spec: searched }, undefined);
  return pods.ok ? pods.value.map(({ workload }) => workload) : [];
}

function describeChart(folder: string): Unrendered {
  return {
    ...{ namespace: '', kind: 'Chart', name: folder, file: `${folder}/Chart.yaml`, line: 1 },
    message: `No release in the input installs the chart ${folder}, so its templates were not judged.`,
    mend: FIX,
    command: saved({ command: shellCommand('helm', 'template', operand(folder)) }, renderedChartFile(folder)),
  };
}
