// Whether what an object installs is in the input already, because someone has rendered it or saved it from a cluster.
import * as z from 'zod';
import { groupBy } from '../../base/group-by.js';
import { stringMapSchema } from '../../kube/objects.js';
import { isWorkloadKind } from '../../kube/workload.js';
import { destinationOf } from './argo.js';
import { placeOfRelease } from './flux.js';
import type { Install } from './unrendered.js';
import { identityOf, type ManifestObject, nameIn } from './written.js';

const markedSchema = z
  .object({ uid: z.unknown().optional(), labels: stringMapSchema.catch({}), annotations: stringMapSchema.catch({}) })
  .catch({ labels: {}, annotations: {} });

/** Tells whether `objects` hold what an install makes. Of namesakes that differ, a rendering could be either's. */
export function renderedAmong(
  installs: readonly Pick<Install, 'object'>[],
  objects: readonly ManifestObject[],
): (install: Pick<Install, 'object'>) => boolean {
  const marks = new Set(installs.length > 0 ? objects.flatMap(marksOf) : []);
  const written = installs.flatMap(({ object }) =>
    object && !markedSchema.parse(object.value.metadata).uid ? object : [],
  );
  const namesakes = groupBy(written, identityOf);
  const isUnique = (object: ManifestObject): boolean =>
    new Set(namesakes.get(identityOf(object))?.map(({ value }) => JSON.stringify(value.spec))).size < 2;
  return ({ object }) => object !== undefined && isMarked(object, marks) && isUnique(object);
}

/** What an object's labels say of who deployed it. Any object may carry a release's name, so only a workload counts there. */
function marksOf({ kind, value, namespace = '' }: ManifestObject): string[] {
  const { uid, labels, annotations } = markedSchema.parse(value.metadata);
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
    // Argo CD's own label counts where a cluster has it.
    ...(isHelms || uid ? instances : []).flatMap((name) => (name ? `instance ${namespace}/${name}` : [])),
    ...releases.flatMap((name) => (name ? `release ${namespace}/${name}` : [])),
  ];
}

function isMarked(object: ManifestObject, marks: ReadonlySet<string>): boolean {
  const [name, own] = [nameIn(object), `${object.namespace}/${nameIn(object)}`];
  const inEither = (mark: string, value: string, target: string | undefined): string[] =>
    [target, ''].map((each) => `${mark} ${each}/${value}`);
  const { release, namespace } = placeOfRelease(object);
  const wanted: Readonly<Record<string, string[]>> = {
    HelmRelease: [`helm ${own}`, ...inEither('release', release, namespace)],
    HelmChart: inEither('release', name, namespace),
    Kustomization: [`kustomize ${own}`],
    Application: [`argo ${name}`, ...inEither('instance', name, destinationOf(object))],
  };
  return wanted[object.kind]?.some((each) => marks.has(each)) ?? false;
}
