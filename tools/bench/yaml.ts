import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { KubeObject } from '../../shared/cluster/cluster.js';
import type { Binaries } from '../control-plane/binaries.js';
import { createRealPod } from '../control-plane/real-pods.js';
import { Background } from '../processes.js';
import { namespace, pod, type Rig } from './fixtures.js';
import { amountRow, interleave, median, peakMemoryOf, ratioRow, type Row } from './measure.js';

const BYTES = 20_000_000;
const [NAME, HOME] = ['sample-name', 'sample-home'];
const COPIES_PER_NAMESPACE = 10;

/** Four applications as a chart renders them, and one pod as `kubectl get` prints it, in about equal shares. */
async function sampleObjects({ plane }: Rig): Promise<KubeObject[]> {
  await plane.admin.apply(namespace(HOME));
  const running = await createRealPod(plane, HOME, NAME);
  const rendered = ['api', 'web', 'worker', 'cache'].flatMap((part) => {
    const labels = { 'app.kubernetes.io/name': part, 'app.kubernetes.io/instance': NAME };
    const metadata = { name: `${NAME}-${part}`, namespace: HOME, labels };
    const template = { metadata: { labels }, spec: pod(HOME, NAME).spec };
    const data = { 'app.conf': 'listen = 0.0.0.0:8080\nlog_level = info\n'.repeat(10) };
    return [
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector: { matchLabels: labels }, template } },
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: labels, ports: [{ name: 'http', port: 80 }] } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
    ];
  });
  return [...rendered, { ...running, metadata: { ...running.metadata, uid: undefined, managedFields: undefined } }];
}

export async function yaml(rig: Rig, { kubectl }: Binaries): Promise<Row[]> {
  const [file, kubeconfig] = [join(rig.plane.folder, 'input.yaml'), join(rig.plane.folder, 'no-cluster')];
  writeFileSync(kubeconfig, '');
  const objects = await sampleObjects(rig);
  const write = (value: unknown, indentSeq = false): string =>
    stringify(value, { indentSeq, aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  const list = 'apiVersion: v1\nkind: List\nitems:\n';
  const asDocuments = (some: readonly object[]): string => some.map((each) => `---\n${write(each)}`).join('');
  const layouts = [
    ['documents', '', asDocuments(objects)],
    ['a List', list, write(objects)],
    ['an indented List', list, write(objects, true).replace(/^(?=.)/gm, '  ')],
    ['small Deployments alone', '', asDocuments(objects.filter(({ kind }) => kind === 'Deployment'))],
  ] as const;

  const rows: Row[] = [];
  for (const [layout, heading, sample] of layouts) {
    const copies = Array.from({ length: Math.ceil(BYTES / sample.length) }, (_, index) =>
      sample
        .replaceAll(NAME, `app-${String(index).padStart(7, '0')}`)
        .replaceAll(HOME, `system-${String(Math.floor(index / COPIES_PER_NAMESPACE)).padStart(4, '0')}`),
    );
    writeFileSync(file, heading + copies.join(''));
    const audit = ['audit', '-f', file, '--fail-on', 'never'];
    const { ours, theirs } = await interleave(
      { rounds: 3, warmUps: 0 },
      {
        ours: () => measure(rig.headroom(audit)),
        theirs: () =>
          measure(
            new Background(kubectl, ['label', '--local', '-f', file, 'a=b'], { env: { KUBECONFIG: kubeconfig } }),
          ),
      },
    );
    const time = (runs: Run[]): number => median(runs.map(({ elapsed }) => elapsed));
    rows.push(
      ratioRow(`Audit of 20 MB as ${layout}, to kubectl label --local`, [time(ours), time(theirs)], 'ms', {
        atMost: 1,
      }),
      amountRow('The same: peak memory', Math.max(...ours.map(({ peak }) => peak)), 'MiB', 350),
    );
  }
  return rows;
}

interface Run {
  readonly elapsed: number;
  readonly peak: number;
}

async function measure(program: Background): Promise<Run> {
  const started = performance.now();
  const peak = await peakMemoryOf(program);
  return { elapsed: performance.now() - started, peak };
}
