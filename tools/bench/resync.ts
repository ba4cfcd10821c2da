import pMap from 'p-map';
import { infoOf, type Kind } from '../../shared/core/kube/kinds.js';
import { EVIDENCE_KINDS } from '../../shared/core/protect/evidence.js';
import { samplePods } from '../../shared/core/protect/probe.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { resyncEvent } from '../../shared/server/wire.js';
import { namespace, pod, post, requestsMadeBy, type Rig, SYSTEM, withRig } from './fixtures.js';
import { amountRow, interleave, median, milliseconds, ratioRow, residentMemory, type Row } from './measure.js';
import type { Binaries } from '../control-plane/binaries.js';

const PODS_EACH = 20;
const PARALLEL = 8;
const NAMESPACED: readonly Kind[] = [...EVIDENCE_KINDS, 'HorizontalPodAutoscaler', 'LimitRange', 'ResourceQuota'];
const CLUSTER_SCOPED: readonly Kind[] = ['Namespace', 'Node', 'Package', 'PackageSource'];

export const numbered = (prefix: string, amount: number): string[] =>
  Array.from({ length: amount }, (_, index) => `${prefix}-${index}`);

async function populate(
  { plane: { admin } }: Rig,
  names: readonly string[],
  podsEach: number,
  labels?: object,
): Promise<void> {
  const fill = async (name: string): Promise<void> => {
    await admin.apply(namespace(name, labels));
    for (const each of numbered('pod', podsEach))
      await admin.must('POST', `/api/v1/namespaces/${name}/pods`, pod(name, each));
  };
  await pMap(names, fill, { concurrency: PARALLEL });
}

/** The bytes alone, neither paged nor parsed, several lists at a time, and then a dry run in each of `targets`. */
function rawRead(
  { plane: { admin } }: Rig,
  namespaces: readonly (string | undefined)[],
  targets: readonly string[],
): () => Promise<number> {
  const path = (kind: Kind, namespaceName?: string): string => {
    const { apiVersion, plural } = infoOf(kind);
    return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${namespaceName ? `/namespaces/${namespaceName}` : ''}/${plural}`;
  };
  const paths = [
    '/apis',
    ...CLUSTER_SCOPED.map((kind) => path(kind)),
    ...namespaces.flatMap((namespaceName) => NAMESPACED.map((kind) => path(kind, namespaceName))),
  ];
  const sample = JSON.stringify(samplePods('', parseSettings())?.withDefault);
  const dryRun = async (namespaceName: string): Promise<void> => {
    const { status, text } = await admin.sendText('POST', `${path('Pod', namespaceName)}?dryRun=All`, sample);
    if (status !== 201) throw new Error(text);
  };
  return () =>
    milliseconds(async () => {
      await pMap(paths, (each) => admin.sendText('GET', each).then(() => undefined), { concurrency: PARALLEL });
      await pMap(targets, dryRun, { concurrency: PARALLEL });
    });
}

interface Settled {
  /** A fresh process, so that its peak memory is that of settled resyncs alone. */
  readonly resync: () => Promise<number>;
  readonly memory: () => number;
  readonly writes: () => Promise<number>;
}

export async function settle(rig: Rig): Promise<Settled> {
  const reconcile = rig.headroom(['reconcile']);
  if ((await reconcile.ended) !== 0) throw new Error(reconcile.output);
  const server = rig.headroom(['serve']);
  const port = await server.port();
  return {
    resync: () => milliseconds(() => post(port, resyncEvent())),
    memory: () => residentMemory(server),
    writes: () => requestsMadeBy(port, /verb="(?!get|list|create",resource="pods")/),
  };
}

export async function againstRaw(title: string, rig: Rig, names: readonly string[], { resync }: Settled): Promise<Row> {
  const times = await interleave(
    { rounds: 41, warmUps: 4 },
    { ours: resync, wide: rawRead(rig, [undefined], names), each: rawRead(rig, names, names) },
  );
  const [wide, each] = [median(times.wide), median(times.each)];
  return ratioRow(
    `${title}, to raw requests ${wide < each ? 'cluster-wide' : 'by namespace'}`,
    [median(times.ours), Math.min(wide, each)],
    'ms',
    { atMost: 1.4 },
  );
}

export async function resync(rig: Rig, binaries: Binaries): Promise<Row[]> {
  const names = numbered('system', 50);
  await populate(rig, names, PODS_EACH, SYSTEM);
  const small = await settle(rig);
  const rows = [await againstRaw('Settled resync, 50 namespaces and 1,000 pods', rig, names, small)];

  await withRig(binaries, async (largeRig) => {
    await populate(largeRig, numbered('system', 500), PODS_EACH, SYSTEM);
    const large = await settle(largeRig);
    const times = await interleave({ rounds: 11, warmUps: 4 }, { large: large.resync, small: small.resync });
    rows.push(
      ratioRow('At 500 and 10,000, to the above: time', [median(times.large), median(times.small)], 'ms', {
        atMost: 11,
      }),
      ratioRow('At 500 and 10,000, to the above: peak memory', [large.memory(), small.memory()], 'MiB', { atMost: 2 }),
      amountRow('At 500 and 10,000: peak memory', large.memory(), 'MiB', 200),
      amountRow('Writes by these resyncs', (await large.writes()) + (await small.writes()), '', 0),
    );
  });

  await populate(rig, numbered('tenant', 100), 100);
  return [...rows, await againstRaw('With 10,000 more pods in excluded namespaces', rig, names, small)];
}
