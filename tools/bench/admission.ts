import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AdminClient } from '../control-plane/admin-client.js';
import { inCheckout } from '../manifests.js';
import type { Background } from '../processes.js';
import { webhookConfiguration } from '../webhook-configuration.js';
import { namespace, pod, requestsIn, type Rig } from './fixtures.js';
import { amountRow, interleave, milliseconds, percentile, ratioRow, type Row } from './measure.js';

const LIMITED = { 'headroom.dev/limit': '32Gi' };
const SAME_PATCH = [
  {
    op: 'add',
    path: '/spec/containers/0/resources',
    value: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '32Gi' } },
  },
  { op: 'add', path: '/metadata/annotations', value: { 'headroom.dev/defaulted': 'app' } },
];

/** Real pod creates, each namespace calling one webhook. */
export async function admission({ plane, node, headroom }: Rig): Promise<Row[]> {
  const { admin, access, folder } = plane;
  const [certificate, key] = [join(folder, 'server.crt'), join(folder, 'server.key')];
  const baseline = (...patch: string[]): Background =>
    node([inCheckout('tools/bench/baselines/idle-webhook.js'), certificate, key, ...patch]);
  const servers = {
    ours: headroom(['serve', '--function', 'admit', '--tls-cert', certificate, '--tls-key', key]),
    idle: baseline(),
    canned: baseline(JSON.stringify(SAME_PATCH)),
  };
  for (const [name, server] of Object.entries(servers)) {
    await admin.apply(
      webhookConfiguration(name, await server.port(), access.ca, {
        namespaceSelector: { matchLabels: { webhook: name } },
      }),
    );
    for (const status of ['held', 'protected'])
      await admin.apply(namespace(`${name}-${status}`, { ...LIMITED, webhook: name }));
    const limits = [{ type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } }];
    await admin.apply({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { namespace: `${name}-protected`, name: 'defaults' },
      spec: { limits },
    });
  }
  await sleep(2000);

  const client = new AdminClient({ ...access, server: `https://127.0.0.1:${await servers.ours.port()}` });
  const metrics = async (): Promise<string> => (await client.sendText('GET', '/metrics')).text;
  // Watches end and begin again on a clock of their own.
  const requests = async (): Promise<number> => requestsIn(await metrics(), /verb="(?!watch)/);
  const before = await requests();
  let count = 0;
  const create = (namespaceName: string) => (): Promise<number> =>
    milliseconds(() =>
      admin.must('POST', `/api/v1/namespaces/${namespaceName}/pods`, pod(namespaceName, `pod-${++count}`)),
    );
  const times = await interleave(
    { rounds: 2000, warmUps: 1000 },
    {
      protected: create('ours-protected'),
      idleProtected: create('idle-protected'),
      held: create('ours-held'),
      canned: create('canned-held'),
    },
  );
  if (!(await metrics()).includes('outcome="patched"} 3000'))
    throw new Error('the webhook did not patch every pod of the held namespace');
  const made = (await requests()) - before;
  client.close();

  const pair = (work: string, ours: number[], other: number[], hasTarget = true): Row[] =>
    (
      [
        [0.5, 1.1],
        [0.99, 1.3],
      ] as const
    ).map(([share, atMost]) =>
      ratioRow(
        `${work}, p${share * 100}`,
        [percentile(ours, share), percentile(other, share)],
        'ms',
        hasTarget ? { atMost } : undefined,
      ),
    );
  return [
    ...pair('Pod create left unchanged, to an idle webhook', times.protected, times.idleProtected),
    ...pair('Pod create patched, to a webhook with a canned patch', times.held, times.canned, false),
    amountRow('API requests for these pods', made, '', 0),
  ];
}
