import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import * as z from 'zod';
import { kubeObjectSchema } from '../../shared/cluster/cluster.js';
import { StandInKubelet } from '../control-plane/kubelet.js';
import { namespace, pod, type Rig, SYSTEM } from './fixtures.js';
import { interleave, median, milliseconds, ratioRow, type Row } from './measure.js';

/** Each node runs a pod of each DaemonSet. */
const NODES = Number(process.env.BENCH_NODES ?? 100);
const DAEMON_SETS = 100;
const NAMESPACES = 50;
const PARALLEL = 8;

const podSchema = z.object({ spec: z.looseObject({ containers: z.array(z.looseObject({})) }) });
const listSchema = z.object({ items: z.array(z.unknown()) });

/** Every pod is uncovered. Half are Burstable and to be resized, and half are BestEffort and to be evicted. */
async function populate({ plane }: Rig): Promise<void> {
  const { admin } = plane;
  const nodes = Array.from({ length: NODES }, (_, index) => `node-${index}`);
  const kubelet = await StandInKubelet.start(plane, { nodes });
  for (let index = 0; index < DAEMON_SETS; index++) {
    const [namespaceName, name] = [`system-${index % NAMESPACES}`, `agent-${index}`];
    const { spec } = podSchema.parse(pod(namespaceName, name));
    if (index % 2 === 1) spec.containers = spec.containers.map((each) => ({ ...each, resources: {} }));
    const labels = { app: name };
    await admin.apply(namespace(namespaceName, SYSTEM));
    const { metadata } = kubeObjectSchema.parse(
      await admin.must('POST', `/apis/apps/v1/namespaces/${namespaceName}/daemonsets`, {
        metadata: { name },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
      }),
    );
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name, uid: metadata.uid, controller: true }];
    const create = (nodeName: string): Promise<unknown> =>
      admin.must('POST', `/api/v1/namespaces/${namespaceName}/pods`, {
        metadata: { name: `${name}-${nodeName}`, labels, ownerReferences },
        spec: { ...spec, nodeName },
      });
    await pMap(nodes, create, { concurrency: PARALLEL });
  }
  const pending = '/api/v1/pods?fieldSelector=status.phase=Pending&limit=1';
  while (listSchema.parse(await admin.must('GET', pending)).items.length > 0) await sleep(1000);
  kubelet.stop();
}

export async function rollout(rig: Rig): Promise<Row[]> {
  const run = async (args: readonly string[], expected = ''): Promise<void> => {
    const running = rig.headroom(args);
    if ((await running.ended) !== 0 || !running.output.includes(expected)) throw new Error(running.output);
  };
  await populate(rig);
  await run(['reconcile']);
  const pods = NODES * DAEMON_SETS;
  const times = await interleave(
    { rounds: 5, warmUps: 1 },
    {
      plan: () => milliseconds(() => run(['rollout', '--dry-run'], `0 of ${pods} pods covered now, and ${pods} if`)),
      audit: () => milliseconds(() => run(['audit', '--fail-on', 'never'])),
    },
  );
  const work = `Rollout plan for ${pods} pods of ${DAEMON_SETS} workloads, to their audit`;
  return [ratioRow(work, [median(times.plan), median(times.audit)], 'ms', { atMost: 1.5 })];
}
