import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import type { Binaries } from '../control-plane/binaries.js';
import { loadSnapshot, type Rig } from './fixtures.js';
import { interleave, median, milliseconds, ratioRow, type Row } from './measure.js';

const KINDS =
  'deployments,statefulsets,daemonsets,cronjobs,jobs,replicationcontrollers,replicasets,pods,events,limitranges,resourcequotas,horizontalpodautoscalers,verticalpodautoscalers';
const reportSchema = z.object({ namespaces: z.array(z.object({ name: z.string() })) });

export async function audit(rig: Rig, { kubectl }: Binaries): Promise<Row[]> {
  const { plane, headroom } = rig;
  if (!(await loadSnapshot(rig))) return [];

  const run = async (): Promise<string> => {
    const running = headroom(['audit', '-o', 'json', '--fail-on', 'never']);
    if ((await running.ended) !== 0) throw new Error(running.output);
    return running.output;
  };
  const { namespaces } = reportSchema.parse(JSON.parse(await run()));
  const flags = ['--kubeconfig', plane.kubeconfig, '--cache-dir', join(plane.folder, 'kubectl'), '-o', 'json'];
  const times = await interleave(
    { rounds: 5, warmUps: 1 },
    {
      ours: () => milliseconds(run),
      kubectl: () =>
        milliseconds(async () => {
          for (const { name } of namespaces)
            await promisify(execFile)(kubectl, ['get', KINDS, '-n', name, ...flags], { maxBuffer: Infinity });
        }),
    },
  );
  return [
    ratioRow(
      `Audit of the Cozystack snapshot, to ${namespaces.length} kubectl calls`,
      [median(times.ours), median(times.kubectl)],
      'ms',
      { atMost: 0.2 },
    ),
  ];
}
