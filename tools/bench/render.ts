import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { parseJson } from '../../shared/core/base/json.js';
import { inCheckout } from '../manifests.js';
import { HELM, howToGet, locate } from '../control-plane/binaries.js';
import type { Rig } from './fixtures.js';
import { interleave, median, milliseconds, ratioRow, type Row } from './measure.js';

const CHARTS = 100;
const AUDIT = ['audit', '--render', '-f', '.', '-o', 'json', '--fail-on', 'never', '--namespaces', '*'];
const reportSchema = z.object({ workloads: z.array(z.unknown()).min(CHARTS) });

const ASKED = 'serving.knative.dev/v1,sources.knative.dev/v1,admissionregistration.k8s.io/v1/MutatingAdmissionPolicy';
const CASES = [
  { title: 'of one template', source: 'examples/gitops/charts/daemon', flags: [], target: { atMost: 1 } },
  { title: "like Headroom's", source: 'deploy/chart', flags: ['--api-versions', ASKED], target: { atMost: 1 } },
  // Each is then rendered twice, which two cores cannot do in the time of the baseline's one rendering.
  { title: "like Headroom's, whose APIs are not named", source: 'deploy/chart', flags: [], target: undefined },
];

/** Each release has its own copy of a chart. */
export async function render({ plane }: Rig): Promise<Row[]> {
  const helm = locate(HELM)?.helm;
  if (helm === undefined) throw new Error(howToGet(HELM));
  const rows: Row[] = [];
  for (const { title, source, flags, target } of CASES) {
    const cwd = join(plane.folder, `repository-${rows.length}`);
    const names = Array.from({ length: CHARTS }, (_, index) => `system-${index}`);
    mkdirSync(cwd);
    for (const name of names) {
      cpSync(inCheckout(source), join(cwd, name), { recursive: true });
      const chart = { spec: { chart: name, sourceRef: { kind: 'GitRepository', name: 'flux-system' } } };
      const release = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', spec: { chart } };
      writeFileSync(join(cwd, `${name}.json`), JSON.stringify({ ...release, metadata: { name, namespace: name } }));
    }
    const options = { cwd, env: { ...process.env, PATH: dirname(helm) }, maxBuffer: 2 ** 28 };
    const run = async (program: string, ...args: string[]): Promise<string> =>
      (await promisify(execFile)(program, args, options)).stdout;
    const audit = [inCheckout('dist/headroom.js'), ...AUDIT, ...flags];
    const { ours, theirs } = await interleave(
      { rounds: 3, warmUps: 0 },
      {
        ours: () =>
          milliseconds(async () => {
            const report = parseJson(reportSchema, await run(process.execPath, ...audit));
            if (!report.ok) throw new Error(`not every chart was judged: ${report.problem}`);
          }),
        theirs: () =>
          milliseconds(async () => {
            for (const name of names) await run(helm, 'template', name, name, '--namespace', name);
          }),
      },
    );
    rows.push(
      ratioRow(
        `audit --render of ${CHARTS} charts ${title}, to helm template on each`,
        [median(ours), median(theirs)],
        'ms',
        target,
      ),
    );
  }
  return rows;
}
