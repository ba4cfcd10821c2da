import * as z from 'zod';
import { isGiven, listOf, optional, scalarText as text } from '../../kube/objects.js';
import type { Sources } from './sources.js';
import {
  assignment,
  BEARS_ON_PODS,
  chartIn,
  type Flag,
  type HelmStep,
  KUSTOMIZATION_FILES,
  type Plan,
  refuse,
  type Step,
} from './step.js';
import { type ManifestObject, nameIn, specOf } from './written.js';

const helmSchema = z.object({
  releaseName: text,
  namespace: text,
  valueFiles: listOf(z.string()),
  ignoreMissingValueFiles: isGiven,
  values: text,
  valuesObject: z.unknown().optional(),
  parameters: listOf(z.object({ name: z.string(), value: text, forceString: isGiven })),
  fileParameters: isGiven,
  kubeVersion: text,
  apiVersions: listOf(z.string()),
});
const sourceSchema = z.object({
  repoURL: text,
  path: text,
  chart: text,
  targetRevision: text,
  ref: text,
  helm: optional(helmSchema),
  kustomize: optional(z.record(z.string(), z.unknown())),
  directory: optional(z.object({ recurse: isGiven, include: text, exclude: text })),
  plugin: isGiven,
});
const applicationSchema = z.object({
  source: optional(sourceSchema),
  sources: listOf(sourceSchema),
  destination: optional(z.object({ server: text, name: text, namespace: text })),
});
type Source = z.infer<typeof sourceSchema>;

const THIS_CLUSTER = ['https://kubernetes.default.svc', 'in-cluster', undefined];
/** The options for kustomize that change no pod's memory or place. */
const HARMLESS = ['images', 'commonLabels', 'commonAnnotations', 'version'];
/** What looks like a tag or a commit, and not like a branch or a range. */
const PINNED = /^(v?\d+(\.\d+)*(-[\w.]+)?|[0-9a-f]{7,40}|refs\/tags\/.*)$/;

export function destinationOf(object: ManifestObject): string | undefined {
  return applicationSchema.pick({ destination: true }).safeParse(object.value.spec).data?.destination?.namespace;
}

export function planApplication(object: ManifestObject, sources: Sources): Plan {
  const spec = specOf(object, applicationSchema);
  const cluster = spec.destination?.server || spec.destination?.name;
  if (!THIS_CLUSTER.includes(cluster)) refuse(`it installs into another cluster, ${cluster}`);
  const all = spec.sources.length > 0 ? spec.sources : [spec.source ?? refuse('it names no source')];
  const steps = all
    .filter(({ ref, path, chart }) => !ref || path || chart)
    .map((each) => stepFor(each, all, object, sources));
  return { steps, missing: [] };
}

function stepFor(source: Source, all: readonly Source[], object: ManifestObject, sources: Sources): Step {
  const { repoURL = '', path = '.', chart, targetRevision, directory } = source;
  if (source.plugin) refuse('it names a plugin, and none is run');
  if (chart !== undefined) {
    const repo = repoURL.includes('://') ? repoURL : `oci://${repoURL}`;
    return { ...helmStep(source, all, object, sources), chart: chartIn(repo, chart, targetRevision) };
  }
  requireOwn(source, sources);
  const [folder, namespace] = [sources.locate(path, object), destinationOf(object)];
  const has = (name: string): boolean => sources.checkout.exists(`${folder}/${name}`);
  if (has('.argocd-source.yaml') || has(`.argocd-source-${nameIn(object)}.yaml`))
    refuse('its folder overrides its parameters');
  const isKustomize = !source.helm && !directory && KUSTOMIZATION_FILES.some(has);
  if (!isKustomize && has('Chart.yaml') && !directory)
    return { ...helmStep(source, all, object, sources), chart: folder };
  requireHarmless(source.kustomize);
  return isKustomize ? { tool: 'kustomize', folder, namespace } : { tool: 'files', folder, namespace, ...directory };
}

function requireHarmless(kustomize: object = {}): void {
  const option = Object.keys(kustomize).find((each) => !HARMLESS.includes(each));
  if (option !== undefined) refuse(`it has the option kustomize.${option}`);
}

function requireOwn({ repoURL, targetRevision = '' }: Source, sources: Sources): void {
  sources.requireOwn(repoURL, PINNED.test(targetRevision) ? targetRevision : undefined);
}

function helmStep(
  source: Source,
  all: readonly Source[],
  object: ManifestObject,
  sources: Sources,
): Omit<HelmStep, 'chart'> {
  const helm = source.helm ?? helmSchema.parse({});
  if (helm.fileParameters) refuse('it has fileParameters');
  const files = helm.valueFiles.flatMap((file) => {
    const [, ref, rest = file] = /^\$([\w-]+)(\/.*)/.exec(file) ?? [];
    if (/:\/\/|[$*]/.test(rest)) refuse(`its values file ${file} is no plain path`);
    if (ref === undefined && source.chart !== undefined) return `./${file}`;
    if (ref !== undefined)
      requireOwn(all.find((each) => each.ref === ref) ?? refuse(`it has no source $${ref}`), sources);
    const path = rest.startsWith('/') ? rest : `${source.path ?? '.'}/${rest}`;
    return helm.ignoreMissingValueFiles ? (sources.find(path, object) ?? []) : sources.locate(path, object);
  });
  return {
    tool: 'helm',
    release: helm.releaseName ?? nameIn(object),
    namespace: helm.namespace ?? destinationOf(object) ?? 'default',
    files,
    allowsMissingFiles: helm.ignoreMissingValueFiles,
    values: [helm.valuesObject ? JSON.stringify(helm.valuesObject) : (helm.values ?? '')],
    flags: [
      ...helm.parameters.map(({ name, value = '', forceString }): Flag => [
        forceString ? 'set-string' : 'set',
        assignment(name, expanded(name, value, source, object)),
      ]),
      ...helm.apiVersions.map((each): Flag => ['api-versions', each]),
      ...(helm.kubeVersion ? [['kube-version', helm.kubeVersion] as const] : []),
    ],
  };
}

/** Argo CD fills its build environment into a parameter, where any other variable is empty and `$$` is a dollar sign. */
function expanded(parameter: string, value: string, source: Source, object: ManifestObject): string {
  const known = new Map([
    ['$', '$'],
    ['ARGOCD_APP_NAME', nameIn(object)],
    ['ARGOCD_APP_NAMESPACE', destinationOf(object) ?? ''],
    ['ARGOCD_APP_SOURCE_PATH', source.path ?? ''],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', source.targetRevision ?? ''],
  ]);
  const unknown = (name: string): string =>
    BEARS_ON_PODS.test(parameter) ? refuse(`only Argo CD knows the ${name} in its parameter ${parameter}`) : 'unknown';
  return value.replace(/\$(?:\{(\w+)\}|(\w+|\$))/g, (_, braced: string | undefined, bare: string) => {
    const name = braced ?? bare;
    return known.get(name) ?? (/^(ARGOCD|KUBE)_/.test(name) ? unknown(name) : '');
  });
}
