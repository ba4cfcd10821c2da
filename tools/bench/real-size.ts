import { fillWithRealPods } from '../control-plane/real-pods.js';
import { namespace, type Rig, SYSTEM } from './fixtures.js';
import { amountRow, peakMemoryOf, type Row } from './measure.js';
import { againstRaw, numbered, settle } from './resync.js';

async function populate({ plane }: Rig, names: readonly string[], podsEach: number): Promise<void> {
  for (const name of names) {
    await plane.admin.apply(namespace(name, SYSTEM));
    await fillWithRealPods(plane, name, podsEach);
  }
}

export async function realResync(rig: Rig): Promise<Row[]> {
  const names = numbered('system', 50);
  await populate(rig, names, 20);
  return [await againstRaw('Settled resync, 50 namespaces and 1,000 pods of 25 KB', rig, names, await settle(rig))];
}

export async function memory(rig: Rig): Promise<Row[]> {
  const names = numbered('system', 50);
  await populate(rig, names.slice(0, 30), 1000);
  const audit = await peakMemoryOf(rig.headroom(['audit']));
  await populate(rig, names.slice(30), 1000);
  const first = await peakMemoryOf(rig.headroom(['reconcile']));
  const settled = await settle(rig);
  for (let round = 0; round < 2; round++) await settled.resync();
  return [
    amountRow('Audit of 30,000 pods of 25 KB: peak memory', audit, 'MiB', 400),
    amountRow('First pass over 50,000 such pods: peak memory', first, 'MiB', 200),
    amountRow('Settled resyncs of them: peak memory', settled.memory(), 'MiB', 200),
  ];
}
