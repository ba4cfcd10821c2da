import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import * as z from 'zod';
import { writeToken } from '../../cli/ack/token.js';
import { statusTable } from '../../cli/output/status.js';
import { print, printable, styled } from '../../cli/output/terminal.js';
import { readOverview } from '../../cli/common/overview.js';
import { type KubeObject, listAll } from '../../shared/cluster/cluster.js';
import { formatQuantity } from '../../shared/core/kube/quantity.js';
import { parseSettings, SETTINGS_CONFIG_MAP } from '../../shared/core/settings/settings.js';
import type { NamespaceStatus } from '../../shared/core/protect/status.js';
import { parseRolloutPod } from '../../shared/core/rollout/pod.js';
import { createContext } from '../../shared/reconcile/context.js';
import { SILENT } from '../../shared/telemetry/log.js';
import { fixedSettings } from '../../shared/reconcile/settings-source.js';
import { inCheckout, readManifests } from '../manifests.js';
import { startFunctions } from './functions.js';
import { openDemoCluster } from './cluster.js';
import { withProposals } from '../../shared/core/size/entries.js';
import { formatRequestEntry } from '../../shared/core/settings/values.js';

const REPORT = 'headroom-audit.html';
const EXAMPLE_FILES = ['-f', 'examples/cluster', '-f', 'examples/audit'];
/** What the workloads of examples/cluster come to on two nodes. */
const EXAMPLE_PODS = 5;

const sizeSchema = z.object({
  containers: z.array(
    z.object({
      namespace: z.string(),
      workload: z.object({ kind: z.string(), name: z.string() }),
      container: z.string(),
      request: z.string(),
      proposed: z.string(),
    }),
  ),
});

const settings = parseSettings();
const demo = await openDemoCluster(process.argv.includes('--in-memory'));
const { cluster } = demo;

const heading = (text: string): void => print('', styled('bold', text));
const say = (...lines: string[]): void =>
  print(...lines.flatMap((text) => text.split('\n')).map((line) => `   ${line}`.trimEnd()));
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
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  };
}

/** Without the variables, which may hold settings meant for another cluster. */
async function headroom(...args: string[]): Promise<string> {
  const options = { cwd: inCheckout(''), env: { KUBECONFIG: demo.kubeconfig } };
  return (
    await promisify(execFile)(process.execPath, [inCheckout('dist/headroom.js'), ...args], options)
  ).stdout.trimEnd();
}

const areAllProtected = async (): Promise<boolean> =>
  (await statuses()).filter(({ status }) => status === 'protected').length === 3;

async function auditFirst(): Promise<void> {
  heading('1. "headroom audit" shows who would be killed today');
  const isRunning = async (): Promise<boolean> => {
    const pods = (await listAll(cluster, 'Pod')).map((pod) => parseRolloutPod(pod));
    return pods.length === EXAMPLE_PODS && pods.every((pod) => pod.ok && pod.value.isReady);
  };
  if (demo.kubeconfig) await until("the example's pods", isRunning);
  say(await headroom('audit', '--fail-on', 'never', ...(demo.kubeconfig ? [] : EXAMPLE_FILES)));
}

async function rollOut(): Promise<void> {
  heading('4. "headroom rollout" covers the pods that were running before, one at a time');
  if (!demo.kubeconfig) return say('This takes controllers, which the in-memory cluster does not have.');
  say(await headroom('rollout', '--yes'));
}

async function raiseRequests(): Promise<void> {
  heading('5. Request: "headroom size" finds the requests that cover what the example\'s pods were measured to use');
  say(await headroom('size', ...EXAMPLE_FILES));
  if (!demo.kubeconfig) return;
  const { containers } = sizeSchema.parse(JSON.parse(await headroom('size', ...EXAMPLE_FILES, '-o', 'json')));
  const data = { HEADROOM_REQUESTS: withProposals([], containers).map(formatRequestEntry).join() };
  await demo.add({ apiVersion: 'v1', kind: 'ConfigMap', metadata: SETTINGS_CONFIG_MAP, data });
  say('', 'With those in the settings, "headroom rollout" raises them:', await headroom('rollout', '--yes'));
}

async function reserve(): Promise<void> {
  heading('6. Reserve: "headroom reserve" keeps memory back for the kubelet and the system, here on a node of 64Gi');
  say(await headroom('reserve', '--memory', '64Gi', '--cpu', '16', '-o', 'talos'));
}

async function protect(): Promise<void> {
  heading('2. Limit: Headroom starts, and the system namespaces get a default; tenant-shop is left alone');
  await until('three defaults', areAllProtected);
  say(...statusTable(await statuses()));

  heading('3. A new pod without resources gets its limit');
  const spec = { containers: [{ name: 'agent', image: 'example.invalid/agent' }] };
  const [container] = (await demo.admit({ metadata: { name: 'new-agent', namespace: 'networking' }, spec })).containers;
  const { requests, limits } = container ?? {};
  if (requests?.memory === undefined || limits?.memory === undefined) throw new Error('the new pod got no default');
  say(`networking/new-agent: request ${formatQuantity(requests.memory)}, limit ${formatQuantity(limits.memory)}`);
}

async function withholdAndRelease(): Promise<void> {
  heading('7. A Deployment requests 40Gi without a limit. The default would refuse its pods, so it is withdrawn');
  await demo.add(cache({ requests: { memory: '40Gi' } }));
  await until('the withdrawal', async () => (await defaults()) === 2 && (await storage())?.status === 'held');
  say(...statusTable(await statuses()), '', printable((await storage())?.message ?? ''));

  heading('8. Its container gets a 48Gi limit, and "headroom ack storage" brings the default back');
  await demo.add(cache({ requests: { memory: '40Gi' }, limits: { memory: '48Gi' } }));
  await until('the rollout', async () => (await storage())?.blockers.length === 0);
  // Timestamps count whole seconds, and a refusal from the second in which the default returns would count against it.
  await sleep(demo.kubeconfig ? 2000 : 0);
  await writeToken(createContext(cluster, fixedSettings(settings), SILENT), 'storage', (await storage())?.ack ?? '');
  await until('the release', areAllProtected);
  say(...statusTable(await statuses()));
}

async function disable(): Promise<void> {
  heading('9. The limit is set to 0, and Headroom cleans up');
  await demo.add({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: SETTINGS_CONFIG_MAP,
    data: { HEADROOM_MEMORY_LIMIT: '0' },
  });
  await until('the cleanup', async () => (await defaults()) === 0);
  say(`LimitRanges left: ${await defaults()}`);
}

async function writeReport(): Promise<void> {
  heading('10. The audit also makes a page to share, here from the example manifests');
  await writeFile(REPORT, await headroom('audit', ...EXAMPLE_FILES, '-o', 'html', '--fail-on', 'never'));
  say(`Open ${resolve(REPORT)}`);
}

try {
  print(`Running on ${demo.description}.`);
  await demo.add(...(await readManifests(inCheckout('examples/cluster'))));
  await auditFirst();
  const functions = await startFunctions(cluster);
  try {
    await protect();
    await rollOut();
    await raiseRequests();
    await reserve();
    await withholdAndRelease();
    await disable();
  } finally {
    say(`Events sent over HTTP: ${await functions.stop()}`);
  }
  await writeReport();
} finally {
  await demo.close();
}
