import * as z from 'zod';
import { isRecord } from '../../base/json.js';
import { chartSpecSchema, type Reference, referenceSchema, releaseSpecSchema } from '../../kube/helm-release.js';
import { isGiven, listOf, optional, scalarText as text } from '../../kube/objects.js';
import type { Sources } from './sources.js';
import { BEARS_ON_PODS, chartIn, type Flag, type HelmStep, type Plan, refuse } from './step.js';
import { type ManifestObject, nameIn, specOf } from './written.js';

const ELSEWHERE = 'it has a kubeConfig, and so installs into another cluster';

const sourceSchema = z.object({
  url: z.string(),
  insecure: isGiven,
  ref: optional(z.object({ digest: text, semver: text, tag: text, semverFilter: isGiven })),
});
const kustomizationSchema = z.looseObject({
  path: text,
  sourceRef: optional(referenceSchema),
  targetNamespace: text,
  components: listOf(z.string()),
  kubeConfig: isGiven,
  postBuild: optional(
    z.object({ substitute: optional(z.record(z.string(), text)), substituteFrom: listOf(referenceSchema) }),
  ),
});
const placeSchema = releaseSpecSchema
  .pick({ releaseName: true, targetNamespace: true })
  .catch({ releaseName: undefined, targetNamespace: undefined });

export function placeOfRelease(object: ManifestObject): { release: string; namespace: string | undefined } {
  const { releaseName, targetNamespace } = placeSchema.parse(object.value.spec);
  const release = releaseName ?? (targetNamespace ? `${targetNamespace}-${nameIn(object)}` : nameIn(object));
  // Flux shortens a name that Helm would refuse, though it ends it with a hash.
  return { release: release.slice(0, 53).replace(/-$/, ''), namespace: targetNamespace ?? object.namespace };
}

type ValuesReference = z.infer<typeof releaseSpecSchema>['valuesFrom'][number];

/** What one entry of a release's `valuesFrom` holds, if the input has it. */
export function valuesAt(
  { kind, name, valuesKey = 'values.yaml' }: ValuesReference,
  release: ManifestObject,
  sources: Sources,
): string | undefined {
  return sources.dataOf({ kind, name }, release)?.[valuesKey];
}

/** As YAML texts, as far as the input has them. */
export function valuesFromOf(object: ManifestObject, sources: Sources): string[] {
  const { valuesFrom = [] } = releaseSpecSchema.pick({ valuesFrom: true }).safeParse(object.value.spec).data ?? {};
  return valuesFrom.map((reference) => {
    const value = valuesAt(reference, object, sources) ?? '';
    return reference.targetPath === undefined ? value : `${reference.targetPath}: ${value}`;
  });
}

export function planRelease(object: ManifestObject, sources: Sources): Plan {
  const spec = specOf(object, releaseSpecSchema);
  if (spec.kubeConfig) refuse(ELSEWHERE);
  const [values, flags, missing]: [string[], Flag[], string[]] = [[], [], []];
  for (const reference of spec.valuesFrom) {
    const { targetPath, kind, name } = reference;
    const value = valuesAt(reference, object, sources);
    if (value === undefined) {
      if (BEARS_ON_PODS.test(targetPath ?? 'memory')) missing.push(`the values of ${kind} ${name}`);
    } else if (targetPath === undefined) values.push(value);
    else flags.push(['set', `${targetPath}=${value}`]);
  }
  const { release, namespace = 'default' } = placeOfRelease(object);
  const chart = spec.chart ? chartOf(spec.chart.spec, object, sources) : chartAt(spec.chartRef, object, sources);
  return {
    steps: [
      { tool: 'helm', ...chart, release, namespace, values: [...values, JSON.stringify(spec.values ?? {})], flags },
    ],
    missing: [...missing, ...(spec.postRenderers ? ['its postRenderers'] : [])],
  };
}

type Chart = Pick<HelmStep, 'chart' | 'files' | 'replacesDefaults' | 'allowsMissingFiles'>;

function sourceOf(ref: Reference, user: ManifestObject, sources: Sources): ManifestObject {
  return sources.of(ref, user) ?? refuse(`its source, ${ref.kind} ${ref.name}, is not in the input`);
}

function chartOf(spec: z.infer<typeof chartSpecSchema>, user: ManifestObject, sources: Sources): Chart {
  const { chart, version, sourceRef, ignoreMissingValuesFiles: allowsMissingFiles } = spec;
  const valuesFiles = [...(spec.valuesFile ? [spec.valuesFile] : []), ...spec.valuesFiles];
  if (sourceRef.kind === 'HelmRepository') {
    const { url, insecure } = specOf(sourceOf(sourceRef, user, sources), sourceSchema);
    const files = valuesFiles.map((file) => `./${file}`);
    const remote = { ...chartIn(url, chart, version), isPlainHttp: insecure };
    return { chart: remote, files, allowsMissingFiles, replacesDefaults: files.length > 0 };
  }
  const inSource = (path: string): string => sources.pathIn(sourceRef, path, user);
  const files = valuesFiles
    .filter((file) => !allowsMissingFiles || sources.find(inSource(file), user))
    .map((file) => sources.locate(inSource(file), user));
  return { chart: sources.locate(inSource(chart), user), files, replacesDefaults: files.length > 0 };
}

function chartAt(ref: Reference | undefined, user: ManifestObject, sources: Sources): Chart {
  if (ref === undefined) refuse('it names no chart');
  if (ref.kind === 'ExternalArtifact') return { chart: sources.locate(sources.pathIn(ref, '.', user), user) };
  const source = sourceOf(ref, user, sources);
  if (ref.kind === 'HelmChart') return chartOf(specOf(source, chartSpecSchema), source, sources);
  const { url, insecure: isPlainHttp, ref: wanted } = specOf(source, sourceSchema);
  if (wanted?.digest) return { chart: { name: `${url}@${wanted.digest}`, isPlainHttp } };
  if (wanted?.semverFilter) refuse('its source has a semverFilter, which Helm lacks');
  return { chart: { name: url, version: wanted?.semver ?? wanted?.tag ?? 'latest', isPlainHttp } };
}

export function planKustomization(object: ManifestObject, sources: Sources): Plan {
  const { kubeConfig, path = '.', sourceRef, postBuild, ...spec } = specOf(object, kustomizationSchema);
  if (kubeConfig) refuse(ELSEWHERE);
  const dropped = ['patchesStrategicMerge', 'patchesJson6902'].find((field) => field in spec);
  if (dropped !== undefined) refuse(`it has ${dropped}, which flux no longer builds`);
  const missing: string[] = [];
  // A dry run reads no ConfigMap, so their variables go in below the inline ones.
  const variables = (postBuild?.substituteFrom ?? []).flatMap(({ kind, name }) => {
    const data = sources.dataOf({ kind, name }, object);
    if (data === undefined) missing.push(`the variables of ${kind} ${name}`);
    return Object.entries(data ?? {});
  });
  const substitute = { ...Object.fromEntries(variables), ...postBuild?.substitute };
  const folder = sources.locate(sources.pathIn(sourceRef, path, object), object);
  const { targetNamespace: namespace, components } = spec;
  return {
    steps: [
      {
        tool: 'flux',
        folder,
        namespace,
        components,
        variables: Object.keys(substitute),
        spec: { ...spec, ...(postBuild && { postBuild: { substitute } }) },
      },
    ],
    missing,
  };
}

export function fillsInVariables(object: ManifestObject): boolean {
  return object.kind === 'Kustomization' && isRecord(object.value.spec) && Boolean(object.value.spec.postBuild);
}

/** Whether a manifest has a variable without a value in a line that could change its pods. */
export function lacksVariable(manifest: string, known: readonly string[]): boolean {
  return (manifest.match(/^.*\$\{.*$/gm) ?? []).some(
    (line) =>
      (BEARS_ON_PODS.test(line) || /^\s*\$/.test(line)) &&
      (line.match(/(?<=(?<!\$)\$\{)\w+/g) ?? []).some((name) => !known.includes(name)),
  );
}
