import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import type { Binaries } from '../control-plane/binaries.js';
import { inCheckout, readManifests } from '../manifests.js';
import type { Rig } from './fixtures.js';
import { interleave, median, milliseconds, ratioRow, type Row } from './measure.js';

const KINDS =
  'deployments,statefulsets,daemonsets,cronjobs,jobs,replicationcontrollers,replicasets,pods,events,limitranges,resourcequotas,verticalpodautoscalers';
const reportSchema = z.object({ namespaces: z.array(z.object({ name: z.string() })) });

export async function audit({ plane, headroom }: Rig, { kubectl }: Binaries): Promise<Row[]> {
  const reference = (path: string): string => inCheckout(`../shared/${path}`);
  if (!existsSync(reference('clusters/cozystack'))) {
    process.stderr.write('Skipping the audit: the Cozystack snapshot is not beside this checkout.\n');
    return [];
  }
  const crds = ['cozystack', 'flux', 'vpa'].map((name) => reference(`schemas/crds/${name}`));
  await plane.admin.apply(...(await readManifests(...crds, reference('clusters/cozystack/namespaces.yaml'))));
  for (const file of ['packages', 'workloads'])
    await plane.admin.apply(...(await readManifests(reference(`clusters/cozystack/${file}.yaml`))));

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
