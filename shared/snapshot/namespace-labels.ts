// A label decides whether a namespace is targeted, and it often comes from elsewhere than the Namespace's own manifest.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as z from 'zod';
import { destinationOf } from '../core/audit/gitops/argo.js';
import type { FluxStep } from '../core/audit/gitops/step.js';
import { nameIn } from '../core/audit/gitops/written.js';
import { listOf, stringMapSchema } from '../core/kube/objects.js';
import type { Labels } from '../core/kube/selector.js';
import type { Destinations } from './destinations.js';
import { type Kustomization, reachOf } from './kustomize.js';
import type { Placed } from './placed.js';

const labelledSchema = z.object({ labels: stringMapSchema }).catch({ labels: {} });
const managedSchema = z.object({ syncPolicy: z.object({ managedNamespaceMetadata: labelledSchema }) });
const kustomizeSchema = z
  .object({ commonLabels: stringMapSchema, labels: listOf(z.object({ pairs: stringMapSchema })) })
  .catch({ commonLabels: {}, labels: [] });

const merged = (all: readonly Labels[]): Labels => Object.fromEntries(all.flatMap((each) => Object.entries(each)));

function asNamespace(origin: Placed, name: string, labels: Labels): Placed {
  const type = { apiVersion: 'v1', kind: 'Namespace' };
  return { ...origin, ...type, value: { ...type, metadata: { name, labels } } };
}

/** The Namespace that Argo CD creates for an Application, where it gives it labels. */
export function managedNamespace(application: Placed): Placed[] {
  const policy = application.kind === 'Application' ? managedSchema.safeParse(application.value.spec).data : undefined;
  const [name, labels = {}] = [
    policy && destinationOf(application),
    policy?.syncPolicy.managedNamespaceMetadata.labels,
  ];
  return name && Object.keys(labels).length > 0 ? [asNamespace(application, name, labels)] : [];
}

/** The Namespaces that kustomize or Flux would rename or label, as they would then be. */
export async function changedNamespaces(
  objects: readonly Placed[],
  kustomizations: ReadonlyMap<string, Kustomization>,
  steps: readonly FluxStep[],
  destinations: Destinations,
): Promise<Placed[]> {
  const written = objects.filter(({ kind, file, madeFrom }) => kind === 'Namespace' && file !== 'stdin' && !madeFrom);
  const labelsOf = (folder: string): Labels[] => {
    const { commonLabels, labels } = kustomizeSchema.parse(kustomizations.get(folder)?.written);
    return [commonLabels, ...labels.map(({ pairs }) => pairs)];
  };
  const labellers = [
    ...[...kustomizations].map(([folder, { components }]) => ({
      folder,
      labels: merged([...components, folder].flatMap(labelsOf)),
    })),
    ...steps.map(({ folder, spec }) => ({ folder, ...labelledSchema.parse(spec.commonMetadata) })),
  ].filter(({ labels }) => written.length > 0 && Object.keys(labels).length > 0);
  const reaches = await pMap(labellers, async (each) => ({ ...each, reach: await reachOf(each.folder) }), {
    concurrency: 8,
  });
  return written.flatMap((each) => {
    const own = labelledSchema.parse(each.value.metadata).labels;
    const labels = merged([
      own,
      ...reaches.filter(({ reach }) => reach.has(resolve(each.file))).map((by) => by.labels),
    ]);
    const names = new Set(destinations.imposedOn(each.file).map((name) => name ?? nameIn(each)));
    return [...names]
      .filter((name) => Object.keys(labels).length > 0 && (name !== nameIn(each) || !isDeepStrictEqual(labels, own)))
      .map((name) => asNamespace(each, name, labels));
  });
}
