import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { loopbackCertificate } from '../../tools/certificate.js';
import { scratchFolder, startServer } from '../support/cli.js';
import { BARE, container, pod, requesting, settingsConfigMap } from '../support/objects.js';
import { reviewOf, startAdmit, tlsClient, tlsFlags } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const patchIn = ({ body }) => body.response.patch && JSON.parse(Buffer.from(body.response.patch, 'base64').toString());

describeOnServer("the webhook's server", {}, (world) => {
  const labelled = () =>
    world.newNamespace({ labels: { 'headroom.dev/limit': '32Gi', 'headroom.dev/overrides': 'true' } });

  it.each([/limitranges/, /resourcequotas/])(
    'is ready only once %s have synced, and allows pods until then',
    async (kind) => {
      const name = await labelled();
      const fault = world.tap.fail(kind, 500);
      const server = await startServer(tlsFlags(world.plane.folder), world.env);
      const client = tlsClient(await server.port(), world.plane.access.ca);
      await expect.poll(() => fault.hits).toBeGreaterThan(1);
      expect((await client.send('GET', '/health/readiness')).status).toBe(503);
      expect((await client.send('GET', '/health/liveness')).status).toBe(200);
      expect((await client.send('POST', '/admit', reviewOf(pod(name, 'p')))).body.response).toEqual({
        uid: 'one',
        allowed: true,
      });
      world.tap.reset();
      await expect.poll(async () => (await client.send('GET', '/health/readiness')).status).toBe(200);
      expect(await server.stop('SIGTERM')).toBe(0);
    },
  );

  it('refuses what is no review, and allows what it cannot judge', async () => {
    const name = await labelled();
    const server = await startAdmit(world);
    const post = (body) =>
      server.client.sendText('POST', '/admit', typeof body === 'string' ? body : JSON.stringify(body));
    expect(await post('{')).toEqual({ status: 400, text: expect.stringContaining('not valid JSON') });
    expect(await post({ ...reviewOf(pod(name, 'p')), apiVersion: 'admission.k8s.io/v1beta1' })).toEqual({
      status: 400,
      text: expect.stringContaining('apiVersion'),
    });
    expect(await post(reviewOf(pod(name, 'p'), { uid: undefined }))).toEqual({
      status: 400,
      text: expect.stringContaining('request.uid'),
    });
    expect(await post('x'.repeat(9 * 2 ** 20))).toEqual({ status: 413, text: expect.stringContaining('8 MiB') });
    for (const review of [
      reviewOf(pod(name, 'p', requesting('lots'))),
      reviewOf(pod(name, 'p'), { operation: 'UPDATE' }),
      reviewOf(pod('unknown', 'p')),
    ]) {
      expect(JSON.parse((await post(review)).text).response).toEqual({ uid: 'one', allowed: true });
    }
    await expect.poll(() => server.output).toContain('the pod is allowed unchanged: the pod cannot be understood');
    const { text } = await server.client.sendText('GET', '/metrics');
    for (const line of ['{outcome="error"} 1', '{outcome="malformed"} 4', '{outcome="unchanged"} 2'])
      expect(text).toContain(`headroom_admissions_total${line}`);
  });

  it('takes up a rotated certificate, and keeps the old one while the files do not match', async () => {
    const folder = scratchFolder();
    const [old, rotated] = [await loopbackCertificate(), await loopbackCertificate()];
    writeFileSync(join(folder, 'server.crt'), old.cert);
    writeFileSync(join(folder, 'server.key'), old.key);
    const server = await startServer(tlsFlags(folder), world.env);
    const trusts = async ({ cert }) =>
      tlsClient(await server.port(), cert)
        .send('GET', '/health/liveness')
        .then(
          () => true,
          () => false,
        );
    writeFileSync(join(folder, 'server.crt'), rotated.cert);
    await expect.poll(() => server.output).toContain('keeping the old certificate');
    expect([await trusts(old), await trusts(rotated)]).toEqual([true, false]);
    writeFileSync(join(folder, 'server.key'), rotated.key);
    await expect.poll(() => server.output).toContain('was reloaded');
    expect([await trusts(old), await trusts(rotated)]).toEqual([false, true]);
  });

  it('reads ratios from a file saved on Windows, lets a flag win, and takes the request from the ConfigMap', async () => {
    const name = await labelled();
    const file = join(scratchFolder(), 'override.yaml');
    const text =
      'apiVersion: v1\r\nkind: ClusterResourceOverrideConfig\r\nspec:\r\n  memoryRequestToLimitPercent: 10\r\n  limitCPUToMemoryPercent: 200\r\n';
    writeFileSync(file, Buffer.from(`\ufeff${text}`, 'utf16le'));
    await world.apply(settingsConfigMap({ HEADROOM_MEMORY_REQUEST: '8Mi' }));
    const { client } = await startAdmit(world, ['--overrides', file, '--memory-request-to-limit-percent', '50']);
    const resourcesFor = async (spec) =>
      patchIn(await client.send('POST', '/admit', reviewOf(pod(name, 'p', spec))))[0].value;
    expect(await resourcesFor({ containers: [container('app', { limit: '1Gi' })] })).toEqual({
      requests: { memory: '512Mi' },
      limits: { memory: '1Gi', cpu: '2' },
    });
    await expect.poll(async () => (await resourcesFor(BARE)).requests).toEqual({ memory: '8Mi' });
    await world.remove(settingsConfigMap());
  });

  it('does not start with bad options', async () => {
    const file = join(scratchFolder(), 'override.yaml');
    writeFileSync(file, 'kind: ClusterResourceOverrideConfig\nspec: { forceSelinuxRelabel: true }');
    const tls = tlsFlags(world.plane.folder);
    for (const [args, cause] of [
      [[...tls, '--cpu-request-to-limit-percent', '150'], '--cpu-request-to-limit-percent is "150"'],
      [[...tls, '--overrides', file], 'forceSelinuxRelabel is not supported'],
      [[...tls, '--tls-key', file], 'are no PEM certificate with its key'],
      [['--function', 'admit'], 'admit needs --tls-cert'],
      [['--overrides', file], 'add --function admit'],
    ]) {
      expect(await world.headroom(['serve', '--host', '127.0.0.1', '--port', '0', ...args])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(cause),
      });
    }
  });
});
