// Objects that stand for workloads without showing them.
import { isRecord } from '../../base/json.js';
import { describedPods } from '../../kube/custom-resource.js';
import type { ObjectRef } from '../../kube/object-ref.js';
import { isNamespaceName } from '../../kube/selector.js';
import type { Workload } from '../../kube/workload.js';
import type { Advice, Origin } from '../findings/rules.js';
import { planApplication } from './argo.js';
import { placeOfRelease, planKustomization, planRelease, valuesFromOf } from './flux.js';
import { planHelmChart, planHelmChartConfig } from './k3s.js';
import { type Checkout, Sources } from './sources.js';
import { type Plan, refuse, Unrenderable } from './step.js';
import { type ManifestObject, nameIn, typeOf } from './written.js';

export interface Unrendered extends ObjectRef, Advice, Origin {
  /** Where its workloads would run, if that is known. */
  readonly targets?: readonly string[] | undefined;
  /** Where they were judged for want of a known namespace. That is enough if it is targeted. */
  readonly guess?: string | undefined;
  /** What its values say of pods. */
  readonly values?: readonly Workload[];
}

/** A release, an overlay or the like, and how to get its manifests. */
export interface Install extends Plan {
  readonly subject: Omit<Unrendered, keyof Advice>;
  /** Absent for a folder that no object names. */
  readonly object?: ManifestObject;
  /** Why it has no steps. */
  readonly cause?: string;
}

/** In JSON, or in YAML that JSON quotes. */
const NAMED_NAMESPACE = /namespace(?:Override)?[\\"]*:[\\"' ]*([a-z0-9-]+)/gi;

const needsCluster = (): never => refuse('only its controller can run its generators');

const PLANNERS: Readonly<Record<string, (object: ManifestObject, sources: Sources) => Plan>> = {
  'HelmRelease.helm.toolkit.fluxcd.io': planRelease,
  'Kustomization.kustomize.toolkit.fluxcd.io': planKustomization,
  'ResourceSet.fluxcd.controlplane.io': needsCluster,
  'Application.argoproj.io': planApplication,
  'ApplicationSet.argoproj.io': needsCluster,
  'HelmChart.helm.cattle.io': planHelmChart,
  'HelmChartConfig.helm.cattle.io': planHelmChartConfig,
};

/** Each as KIND.GROUP. */
export const INSTALLERS = Object.keys(PLANNERS);

export function installs(object: Pick<ManifestObject, 'kind' | 'apiVersion'>): boolean {
  return typeOf(object) in PLANNERS;
}

export function installsIn(objects: readonly ManifestObject[], checkout: Checkout): Install[] {
  const found = objects.filter(installs);
  const sources = new Sources(found.length > 0 ? objects : [], checkout);
  return found.map((object) => {
    const { kind, namespace = '', file, line } = object;
    const install = { object, subject: { kind, name: nameIn(object), namespace, file, line }, steps: [], missing: [] };
    let targets: string[] | undefined;
    try {
      if (kind === 'HelmRelease' || kind === 'HelmChart') targets = targetsOf(object, sources);
      const plan = PLANNERS[typeOf(object)]?.(object, sources);
      // A chart of one's own often names other namespaces than its release's.
      const isOwn = plan?.steps.some((step) => step.tool === 'helm' && typeof step.chart === 'string');
      return { ...install, ...plan, subject: { ...install.subject, targets: isOwn ? undefined : targets } };
    } catch (error) {
      if (error instanceof Unrenderable)
        return { ...install, subject: { ...install.subject, targets }, cause: error.message };
      throw error;
    }
  });
}

/** A release's namespace, and those that its values name, as in `namespaceOverride: kube-system`. */
function targetsOf(release: ManifestObject, sources: Sources): string[] | undefined {
  const [{ namespace = '' }, { spec }] = [placeOfRelease(release), release.value];
  const values = isRecord(spec)
    ? JSON.stringify([spec.values, spec.valuesContent, spec.set, valuesFromOf(release, sources)])
    : '';
  const named = [...values.matchAll(NAMED_NAMESPACE)].map(([, name = '']) => name);
  return isNamespaceName(namespace) ? [namespace, ...named.filter(isNamespaceName)] : undefined;
}

const BY_HAND = 'Fix that, or render it yourself and add the result with -f, or accept this finding in a baseline.';

/** `cause` is absent where nobody has tried. `parse` reads the values that are given as a text. */
export function notRendered(
  { subject, object }: Install,
  cause: string | undefined,
  parse: (text: string) => unknown,
): Unrendered {
  const { kind, name } = subject;
  const spec = withValuesParsed(object?.value.spec, parse);
  const searched = kind === 'HelmRelease' && isRecord(spec) ? { values: spec.values } : spec;
  return {
    values: kind === 'Kustomization' ? [] : podsIn(subject, searched),
    ...subject,
    guess: undefined,
    message: `The workloads of ${kind} ${name} were not judged, since ${cause ?? 'they are not in the input'}.`,
    mend: cause === undefined ? 'Pass --render.' : BY_HAND,
  };
}

/** What is left to say of one whose steps have all worked. */
export function renderedInPart({ subject, missing }: Install): Unrendered[] {
  const { kind, name, guess } = subject;
  const found = { ...subject, values: [] };
  if (guess !== undefined) {
    const message = `No release that could be rendered installs the chart ${name}, so its namespace is not known, and ${guess} is not targeted.`;
    return [{ ...found, message, mend: 'Name its namespace with -n, or leave it out with --skip.' }];
  }
  const message = `${kind} ${name} was rendered without ${missing.join(' and ')}, so its real workloads may differ.`;
  return missing.length === 0 ? [] : [{ ...found, message, mend: BY_HAND }];
}

export function podsIn({ kind, name }: ObjectRef, spec: unknown): Workload[] {
  const pods = describedPods(kind, { metadata: { name }, spec }, undefined);
  return pods.ok ? pods.value.map(({ workload }) => workload) : [];
}

function withValuesParsed(value: unknown, parse: (text: string) => unknown, key = ''): unknown {
  if (key === 'values' || key === 'valuesContent') return typeof value === 'string' ? parse(value) : value;
  if (Array.isArray(value)) return value.map((each) => withValuesParsed(each, parse));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withValuesParsed(each, parse, name)]));
}
