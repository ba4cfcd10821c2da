import * as z from 'zod';
import type { ApiCluster } from '../cluster/api-cluster.js';
import { type Listing, readList } from '../cluster/read.js';
import { listOf } from '../core/kube/objects.js';
import { Prometheus } from './server.js';

/** Where the usual charts and operators put a store. */
const USUAL = [
  { name: /^(prometheus|prometheus-operated|(.+-)?prometheus-server)$/, ports: [9090, 80], path: '' },
  { name: /^(.+-)?thanos-query$/, ports: [9090, 10902], path: '' },
  { name: /^vmsingle-|victoria-metrics-single-server$/, ports: [8428, 8429], path: '' },
  { name: /^vmselect-|-vmselect$/, ports: [8481], path: '/select/0/prometheus' },
];
/** Cozystack's stores also take the samples of tenants' clusters. */
const COZYSTACK = { namespace: 'tenant-root', matchers: ['cluster="cozystack"'] };
const NAMESPACES = [
  'monitoring',
  'prometheus',
  'observability',
  'victoria-metrics',
  'cattle-monitoring-system',
  COZYSTACK.namespace,
];

const serviceSchema = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string() }),
  spec: z.object({ ports: listOf(z.object({ port: z.number() })) }),
});

/** The stores in the targeted namespaces and in the usual ones. A tenant's Service is never believed. */
export async function discoverServers(
  cluster: ApiCluster,
  targets: readonly string[],
  matchers: readonly string[],
): Promise<Listing<Prometheus>> {
  const { items, gaps } = await readList(cluster, 'Service', serviceSchema);
  const servers = items.flatMap(({ metadata: { namespace, name }, spec }) => {
    const usual = USUAL.find((each) => each.name.test(name));
    const port = usual?.ports.find((wanted) => spec.ports.some((each) => each.port === wanted));
    if (usual === undefined || port === undefined || ![...targets, ...NAMESPACES].includes(namespace)) return [];
    const own = namespace === COZYSTACK.namespace && matchers.length === 0 ? COZYSTACK.matchers : matchers;
    return new Prometheus(`${namespace}/${name}:${port}${usual.path}`, { matchers: own, transport: cluster.transport });
  });
  return { items: servers, gaps };
}
