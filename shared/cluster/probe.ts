import { WORKLOAD_KINDS } from '../core/kube/workload.js';
import { quoteDenial } from '../core/protect/denial.js';
import { probePodsOf } from '../core/protect/probe.js';
import { denialFigures, type Sighting } from '../core/protect/sightings.js';
import type { Defaults } from '../core/settings.js';
import { ApiError, isDenial } from './api-error.js';
import type { Cluster } from './cluster.js';

/** The workloads whose pods the server admits without the default and denies with it. Throws where it cannot tell. */
export async function probe(cluster: Cluster, namespace: string, defaults: Defaults): Promise<Sighting[]> {
  const { dryRunPod } = cluster;
  if (dryRunPod === undefined) return [];
  const objectionTo = (pod: object): Promise<ApiError | undefined> =>
    dryRunPod(namespace, pod).then(
      () => undefined,
      (error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        const isOfThePod = [400, 403, 422].includes(error.code) && !error.detail.includes('cannot create resource');
        if (isOfThePod || isDenial(error)) return error;
        throw error;
      },
    );

  // Gathered first, so that no list stays open while the server is asked.
  const candidates = new Map<string, NonNullable<ReturnType<typeof probePodsOf>>>();
  for (const kind of WORKLOAD_KINDS) {
    for await (const { items } of cluster.list(kind, { namespace })) {
      for (const pods of items.flatMap((object) => probePodsOf(kind, object, defaults) ?? [])) {
        // An operator's pods are alike, so one stands for all.
        const { kind, name } = (pods.workload.kind === 'Pod' && pods.workload.controller) || pods.workload;
        candidates.set(`${kind}/${name}`, pods);
      }
    }
  }
  const sightings: Sighting[] = [];
  for (const { workload, withDefault, without } of candidates.values()) {
    const objection = await objectionTo(withDefault);
    if (objection === undefined || (await objectionTo(without)) !== undefined) continue;
    const quote =
      quoteDenial(objection.detail)?.quote ?? `the server says ${JSON.stringify(objection.detail.slice(0, 200))}`;
    sightings.push({ in: workload, reason: 'DeniedByPolicy', figures: denialFigures(quote, defaults) });
  }
  return sightings;
}
