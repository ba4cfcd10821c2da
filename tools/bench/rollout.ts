import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { StandInKubelet } from '../control-plane/kubelet.js';
import { createDaemonSet, type Rig } from './fixtures.js';
import { interleave, median, milliseconds, ratioRow, type Row } from './measure.js';

/** Each node runs a pod of each DaemonSet. */
const NODES = Number(process.env.BENCH_NODES ?? 100);
const DAEMON_SETS = 100;
const NAMESPACES = 50;

const listSchema = z.object({ items: z.array(z.unknown()) });

/** Every pod is uncovered. Half are Burstable and to be resized, and half are BestEffort and to be evicted. */
async function populate(rig: Rig): Promise<void> {
  const { plane } = rig;
  const nodes = Array.from({ length: NODES }, (_, index) => `node-${index}`);
  const kubelet = await StandInKubelet.start(plane, { nodes });
  for (let index = 0; index < DAEMON_SETS; index++) {
    const own = { target: `system-${index % NAMESPACES}`, name: `agent-${index}`, isBestEffort: index % 2 === 1 };
    await createDaemonSet(rig, own, nodes);
  }
  const pending = '/api/v1/pods?fieldSelector=status.phase=Pending&limit=1';
  while (listSchema.parse(await plane.admin.must('GET', pending)).items.length > 0) await sleep(1000);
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
