import pMap from 'p-map';
import type * as z from 'zod';
import { ApiError } from '../cluster/api-error.js';
import type { Cluster, Ref } from '../cluster/cluster.js';
import { ClusterReader } from '../cluster/cluster-reader.js';
import { readList } from '../cluster/read.js';
import {
  admissionPolicySchema,
  admitHooksIn,
  policyBindingSchema,
  webhookConfigurationSchema,
} from '../core/audit/admit-hooks.js';
import { type HeapValues, heapValuesSchema } from '../core/kube/heap.js';
import { type OptionalEvidence, runtimeClassSchema, type Unread } from '../core/audit/optional-evidence.js';
import type { Kind } from '../core/kube/kinds.js';
import { mayCreatePods } from '../core/kube/workload.js';
import { isEnabled, type Settings } from '../core/settings/settings.js';
import { compareText } from '../core/base/text.js';
import { contextFor } from './simulate.js';
import type { Snapshot } from './snapshot.js';

const PARALLEL_GETS = 6;

/** From a cluster whose workloads are in the snapshot, or from the snapshot itself where that holds files. */
export async function readOptionalEvidence(
  cluster: Cluster,
  snapshot: Snapshot,
  settings: Settings,
): Promise<OptionalEvidence> {
  if (!isEnabled(settings)) return {};
  const unread = new Map<Unread['evidence'], Unread>();
  const note = (failure: Unread): void => void unread.set(failure.evidence, unread.get(failure.evidence) ?? failure);
  const list = async <T>(evidence: Unread['evidence'], schema: z.ZodType<T>, ...kinds: Kind[]): Promise<T[]> => {
    const items: T[] = [];
    for (const kind of kinds) {
      const listing = await readList(cluster, kind, schema);
      items.push(...listing.items);
      for (const { message } of listing.gaps) note({ evidence, kind, message });
    }
    return items;
  };
  const get = async (ref: Ref): Promise<HeapValues[]> => {
    try {
      const { data } = heapValuesSchema.safeParse(await cluster.get('ConfigMap', ref));
      return data === undefined ? [] : [data];
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      note({ evidence: 'configMaps', kind: 'ConfigMap', message: error.message });
      return [];
    }
  };

  const [configMaps, runtimeClasses, webhooks, policies] = await Promise.all([
    configMapsInUse(snapshot, settings).then((refs) => pMap(refs, get, { concurrency: PARALLEL_GETS })),
    list('runtimeClasses', runtimeClassSchema, 'RuntimeClass'),
    list('admitHooks', webhookConfigurationSchema, 'MutatingWebhookConfiguration'),
    list('admitHooks', admissionPolicySchema, 'MutatingAdmissionPolicy', 'BetaMutatingAdmissionPolicy'),
  ]);
  const bindingKinds = ['MutatingAdmissionPolicyBinding', 'BetaMutatingAdmissionPolicyBinding'] as const;
  const bindings = policies.length === 0 ? [] : await list('admitHooks', policyBindingSchema, ...bindingKinds);
  return {
    configMaps: configMaps.flat(),
    runtimeClasses,
    admitHooks: admitHooksIn(webhooks, policies, bindings),
    unread: [...unread.values()].sort((a, b) => compareText(a.kind, b.kind)),
  };
}

/** Those that limit-free containers of targeted namespaces take variables from. */
async function configMapsInUse(snapshot: Snapshot, settings: Settings): Promise<Ref[]> {
  const scopes = await new ClusterReader(contextFor(snapshot, settings), settings).scopes();
  return scopes
    .filter(({ isInScope }) => isInScope)
    .flatMap(({ namespace: { name: namespace } }) => {
      const names = [...snapshot.inventory.sources.in(namespace)]
        .filter((source) => source.ended === undefined && mayCreatePods(source))
        .flatMap(({ memoryConfig }) => memoryConfig.configMapReads?.map(({ configMap }) => configMap) ?? []);
      return [...new Set(names)].map((name) => ({ namespace, name }));
    });
}
