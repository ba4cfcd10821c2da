import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { writeToken } from '../../cli/acknowledge.js';
import { statusTable } from '../../cli/output/status.js';
import { print, printable, styled } from '../../cli/output/terminal.js';
import { readOverview } from '../../cli/overview.js';
import { type KubeObject, listAll } from '../../shared/cluster/cluster.js';
import { formatQuantity } from '../../shared/core/quantity.js';
import { parseSettings, SETTINGS_CONFIG_MAP } from '../../shared/core/settings.js';
import type { NamespaceStatus } from '../../shared/core/status.js';
import { createContext } from '../../shared/runtime/context.js';
import { SILENT } from '../../shared/runtime/log.js';
import { fixedSettings } from '../../shared/runtime/settings-source.js';
import { inCheckout, readManifests } from '../manifests.js';
import { startFunctions } from './functions.js';
import { openStage } from './stage.js';

const REPORT = 'headroom-audit.html';

const settings = parseSettings();
const stage = await openStage(process.argv.includes('--in-memory'));
const { cluster } = stage;

const heading = (text: string): void => print('', styled('bold', text));
const say = (...lines: string[]): void => print(...lines.map((line) => `   ${line}`.trimEnd()));
const statuses = async (): Promise<readonly NamespaceStatus[]> => (await readOverview(cluster, settings)).namespaces;
const defaults = async (): Promise<number> => (await listAll(cluster, 'LimitRange')).length;
const storage = async (): Promise<NamespaceStatus | undefined> =>
  (await statuses()).find(({ name }) => name === 'storage');

async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 30_000; !(await holds()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`the demo gave up waiting for ${what}`);
  }
}

function cache(resources: object): KubeObject {
  const labels = { app: 'block-cache' };
  const containers = [{ name: 'cache', image: 'example.invalid/block-cache', resources }];
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'block-cache', namespace: 'storage' },
    // Without a kubelet no pod gets ready, so a rolling update would keep the old pod for ever.
    spec: {
      strategy: { type: 'Recreate' },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  };
}

async function protect(): Promise<void> {
  heading('1. The system namespaces get a default; tenant-shop is left alone');
  await until('three defaults', async () => (await defaults()) === 3);
  say(...statusTable(await statuses()));

  heading('2. A new pod without resources gets its limit');
  const spec = { containers: [{ name: 'agent', image: 'example.invalid/agent' }] };
  const [container] = (await stage.admit({ metadata: { name: 'new-agent', namespace: 'networking' }, spec }))
    .containers;
  const { requests, limits } = container ?? {};
  if (requests?.memory === undefined || limits?.memory === undefined) throw new Error('the new pod got no default');
  say(`networking/new-agent: request ${formatQuantity(requests.memory)}, limit ${formatQuantity(limits.memory)}`);
}

async function withholdAndRelease(): Promise<void> {
  heading('3. A Deployment requests 40Gi without a limit. The default would refuse its pods, so it is withdrawn');
  await stage.add(cache({ requests: { memory: '40Gi' } }));
  await until('the withdrawal', async () => (await defaults()) === 2);
  say(...statusTable(await statuses()), '', printable((await storage())?.message ?? ''));

  heading('4. Its container gets a 48Gi limit, and "headroom ack storage" brings the default back');
  await stage.add(cache({ requests: { memory: '40Gi' }, limits: { memory: '48Gi' } }));
  await until('the rollout', async () => (await storage())?.blockers.length === 0);
  // Timestamps count whole seconds, and a refusal from the second in which the default returns would count against it.
  await sleep(stage.hasControllers ? 2000 : 0);
  await writeToken(createContext(cluster, fixedSettings(settings), SILENT), 'storage', (await storage())?.ack ?? '');
  await until('the release', async () => (await defaults()) === 3);
  say(...statusTable(await statuses()));
}

async function disable(): Promise<void> {
  heading('5. The limit is set to 0, and Headroom cleans up');
  await stage.add({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: SETTINGS_CONFIG_MAP,
    data: { HEADROOM_MEMORY_LIMIT: '0' },
  });
  await until('the cleanup', async () => (await defaults()) === 0);
  say(`LimitRanges left: ${await defaults()}`);
}

async function writeReport(): Promise<void> {
  heading('6. "headroom audit" tells beforehand who would die next, here from the example manifests');
  const folders = ['examples/cluster', 'examples/audit'].flatMap((folder) => ['-f', folder]);
  const args = [inCheckout('dist/headroom.js'), 'audit', ...folders, '-o', 'html', '--fail-on', 'never'];
  // Without the variables, which may hold settings meant for another cluster.
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: inCheckout(''), env: {} });
  await writeFile(REPORT, stdout);
  say(`Open ${resolve(REPORT)}`);
}

try {
  print(`Running on ${stage.description}.`);
  await stage.add(...(await readManifests(inCheckout('examples/cluster'))));
  const functions = await startFunctions(cluster);
  print(`scan, apply and cleanup take CloudEvents at ${functions.url}.`);
  try {
    await protect();
    await withholdAndRelease();
    await disable();
  } finally {
    say(`Events sent over HTTP: ${await functions.stop()}`);
  }
  await writeReport();
} finally {
  await stage.close();
}
