import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { freePorts } from '../../tools/processes.js';
import { headroom, scratchFolder, startWatch } from '../support/cli.js';
import { forgetEverything } from '../support/forget.js';
import {
  limitRange,
  memoryDefaults,
  OVERSIZED,
  ownedBy,
  pod,
  settingsConfigMap,
  warning,
  workload,
} from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

function expectRefusal({ code, stderr }, wantedCode, cause) {
  expect({ code, stderr }).toEqual({ code: wantedCode, stderr: expect.stringMatching(cause) });
  expect(stderr).not.toMatch(/^\s+at /m);
}

describe('without a cluster', () => {
  it.each(['reconcile', 'status', 'ack', 'cleanup', 'serve', 'watch', 'replay'])(
    '%s has help with examples',
    async (command) => {
      expect(await headroom([command, '--help'])).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/Examples:\n {2}# /),
      });
    },
  );

  it.each([
    [['reconcile', '--limit', '32GB'], {}, /did you mean 32Gi/],
    [['--system-namespace-memory-request=512m', 'status'], {}, /did you mean 512Mi/],
    [['serve'], { HEADROOM_MEMORY_LIMIT: '-1' }, /HEADROOM_MEMORY_LIMIT.*negative/],
    [['serve', '--function', 'scna'], {}, /use one of scan, apply, cleanup/],
    [['serve'], { PORT: 'http' }, /PORT.*use a number/],
    [['serve'], {}, /no kubeconfig at/],
    [['status'], {}, /no kubeconfig at .*pass --kubeconfig/],
    [['status', '--kubeconfig', 'nowhere'], {}, /nowhere does not exist/],
    [['status', '-o', 'xml'], {}, /table, json/],
    [['recncile'], {}, /Did you mean reconcile/],
    [['ack'], {}, /name the held namespaces, or pass --all/],
    [['watch', '--sink', 'localhost:80'], {}, /use a URL/],
    [['replay', 'nowhere.jsonl'], {}, /cannot read nowhere.jsonl: no such file/],
  ])('%j with %j exits 2', async (args, env, cause) => {
    expectRefusal(await headroom(args, { env }), 2, cause);
  });

  it('names a broken kubeconfig without quoting it', async () => {
    const file = join(scratchFolder(), 'config');
    writeFileSync(file, 'users:\n- token: hunter2\n  oops: [');
    const result = await headroom(['status', '--kubeconfig', file]);
    expectRefusal(result, 2, /the kubeconfig .* cannot be read/);
    expect(result.stderr).not.toContain('hunter2');
  });
});

describeOnServer('the commands', {}, (world) => {
  beforeEach(() => forgetEverything(world));
  const only = (name) => ({ HEADROOM_NAMESPACES: name });
  const unlabelled = () => world.newNamespace({ labels: {} });
  const statusOf = async (name) =>
    (await world.headroom(['status', '-o', 'json'], { env: only(name) }))
      .json()
      .namespaces.find((each) => each.name === name);

  it('says how to target something', async () => {
    expect((await world.headroom(['reconcile'])).stdout).toContain('No namespace is targeted');
  });

  it('names an unreachable server, refused credentials and a forbidden verb', async () => {
    const [port] = await freePorts(1);
    const run = (user, server) => headroom(['reconcile', '--kubeconfig', world.plane.writeKubeconfig(user, server)]);
    expectRefusal(
      await run({}, `https://127.0.0.1:${port}`),
      1,
      /no answer from https:\/\/127.0.0.1:\d+ .*ECONNREFUSED/,
    );
    expectRefusal(await run({ token: 'wrong' }), 1, /401.*log in again/);
    expectRefusal(
      await run({ token: world.plane.access.token, as: 'nobody' }),
      1,
      /cannot get configmaps.*403.*grant "get" on configmaps/,
    );
  });

  it('lets a flag win over its variable', async () => {
    const name = await unlabelled();
    await world.headroom(['reconcile', '--system-namespace-memory-limit', '8Gi'], {
      env: { ...only(name), HEADROOM_MEMORY_LIMIT: '4Gi', HEADROOM_MEMORY_REQUEST: '1Mi' },
    });
    expect((await world.stored(name)).limitRange.spec.limits).toEqual(memoryDefaults('8Gi', '1Mi'));
  });

  it('refuses to write with a flag that differs from the ConfigMap, and reads with it as a what-if', async () => {
    const name = await unlabelled();
    await world.apply(settingsConfigMap({ ...only(name), HEADROOM_MEMORY_LIMIT: '16Gi' }));
    for (const command of [['reconcile'], ['cleanup'], ['ack', '--all'], ['watch'], ['serve']]) {
      expectRefusal(
        await world.headroom([...command, '--limit', '8Gi']),
        2,
        /--limit "8Gi" differs from HEADROOM_MEMORY_LIMIT="16Gi"/,
      );
    }
    const whatIf = await world.headroom(['reconcile', '--dry-run', '--limit', '8Gi', '-o', 'json']);
    expect(whatIf.json().namespaces).toMatchObject([{ name, status: 'protected', limit: '8Gi' }]);
    expect(world.tap.writes()).toEqual([]);
    expect(
      (await world.headroom(['reconcile', '--limit', '16384Mi'], { env: { HEADROOM_MEMORY_REQUEST: '1Mi' } })).code,
    ).toBe(0);
    expect((await world.stored(name)).limitRange.spec.limits).toEqual(memoryDefaults('16Gi'));
  });

  it('under an invalid ConfigMap writes nothing, and reads on with a warning', async () => {
    await world.apply(settingsConfigMap({ HEADROOM_IDENTITY: 'x' }));
    expectRefusal(await world.headroom(['reconcile']), 2, /headroom-settings is invalid/);
    expectRefusal(await world.headroom(['status']), 0, /headroom-settings is invalid.*Going on/);
    expect(world.tap.writes()).toEqual([]);
  });

  it('shows a hold with its pods and its fix, and takes it through ack', async () => {
    const name = await unlabelled();
    const env = only(name);
    const set = await world.create(workload('StatefulSet', name, 'db', OVERSIZED));
    const member = await world.create(pod(name, 'db-0', OVERSIZED, ownedBy(set)));
    expect(await world.headroom(['reconcile'], { env })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('StatefulSet db (container app)'),
    });
    const { token } = await world.stored(name);
    expect(await statusOf(name)).toMatchObject({
      status: 'held',
      limit: '32Gi',
      reason: 'RequestAboveDefault',
      ack: token,
      blockers: [{ name: 'db', pods: ['db-0'] }],
    });
    expect((await world.headroom(['status'], { env })).stdout).toMatch(
      new RegExp(`${name} +held +- +0/1 +RequestAboveDefault .*headroom ack ${name}`),
    );

    expectRefusal(await world.headroom(['ack', '--all', '--yes'], { env }), 0, /Leaving/);
    await world.remove(set);
    await world.remove(member);
    expectRefusal(await world.headroom(['ack', name], { env }), 2, /pass --yes/);
    expectRefusal(await world.headroom(['ack', name], { env, stdin: 'n\n' }), 1, /cancelled/);
    expectRefusal(await world.headroom(['ack', name, 'default', '--yes'], { env }), 2, /"default" has no hold/);
    expect((await world.stored(name)).ack).toBeUndefined();
    expectRefusal(
      await world.headroom(['ack', name, '--wait', '--timeout', '1'], { env, stdin: 'y\n' }),
      1,
      /run "headroom reconcile"/,
    );
    expect((await world.stored(name)).ack).toBe(token);
    await world.headroom(['reconcile'], { env });
    expect((await world.stored(name)).status).toBe('protected');
  });

  it('acknowledges all holds after a lowering, and waits for the verdicts', async () => {
    const [free, blocked] = [await unlabelled(), await unlabelled()];
    await world.apply(settingsConfigMap(only(`${free},${blocked}`)), workload('Job', blocked, 'big', OVERSIZED));
    await startWatch([], world.env);
    await expect.poll(async () => (await world.stored(free)).default).toBe('32Gi');
    await world.apply(settingsConfigMap({ ...only(`${free},${blocked}`), HEADROOM_MEMORY_LIMIT: '4Gi' }));
    for (const name of [free, blocked])
      await expect.poll(async () => (await world.stored(name)).state.target).toBe('4Gi');
    const all = await world.headroom(['ack', '--all', '--yes', '--wait', '-o', 'json']);
    expect(all.json().acknowledged).toMatchObject([{ namespace: free, result: 'released' }]);
    expect((await world.stored(free)).default).toBe('4Gi');
    expectRefusal(await world.headroom(['ack', blocked, '--yes', '--wait']), 1, /was refused/);
  });

  it('flags a missing LimitRange, a corrupt state and a foreign policy, each with its fix', async () => {
    const name = await unlabelled();
    await world.headroom(['reconcile'], { env: only(name) });
    await world.remove(limitRange(name, 'headroom-system-defaults'));
    expect(await statusOf(name)).toMatchObject({
      status: 'protected',
      reason: 'LimitRangeMissing',
      mend: 'headroom reconcile',
    });
    await world.annotate(name, { 'headroom.dev/state': '{' });
    expect(await statusOf(name)).toMatchObject({
      reason: 'InvalidState',
      mend: `kubectl annotate namespace ${name} headroom.dev/state-`,
    });
    await world.apply(limitRange(name, 'theirs', [{ type: 'Pod', max: { memory: '1Gi' } }]));
    expect(await statusOf(name)).toMatchObject({
      reason: 'ForeignLimitRange',
      mend: `kubectl delete limitrange theirs -n ${name}`,
    });
    await world.apply(limitRange(name, 'theirs', memoryDefaults('1Gi')));
    const covered = await statusOf(name);
    expect([covered.standing, covered.mend]).toEqual(['1Gi', undefined]);
  });

  it('keeps text from the cluster from steering the terminal', async () => {
    const name = await unlabelled();
    await world.headroom(['reconcile'], { env: only(name) });
    const involvedObject = { kind: 'Thing', name: '\u001b[2Jevil\n', namespace: name };
    await world.apply(warning(name, 'e', 'must be less than or equal to memory limit of 32Gi', { involvedObject }));
    for (const command of ['reconcile', 'status']) {
      const { stdout } = await world.headroom([command], { env: only(name) });
      expect(stdout).toContain('\\u001b[2Jevil\\u000a');
      expect(stdout).not.toContain('\u001b');
    }
  });

  it('cleans up everything only when asked, and against enabled settings only by force', async () => {
    const name = await unlabelled();
    await world.apply(settingsConfigMap(only(name)));
    await world.headroom(['reconcile']);
    world.reset();
    expect((await world.headroom(['cleanup'])).code).toBe(0);
    expect((await world.headroom(['cleanup', '--all', '--dry-run', '-o', 'json'])).json().changes).toMatchObject([
      { namespace: name, action: 'retired' },
    ]);
    expectRefusal(await world.headroom(['cleanup', '--all', '--yes']), 2, /says enabled.*--force/);
    expectRefusal(await world.headroom(['cleanup', '--all', '--force']), 2, /pass --yes/);
    expectRefusal(
      await world.headroom(['cleanup', '--all', '--force', '--yes', '--identity', 'cozystack']),
      2,
      /differs from/,
    );
    expect(world.tap.writes()).toEqual([]);

    // It has no need to know the targets.
    world.tap.fail(/cozystack\.io/, 403);
    expect((await world.headroom(['cleanup', '--all', '--force', '--yes'])).code).toBe(0);
    expect(await world.stored(name)).toMatchObject({
      default: undefined,
      status: undefined,
      state: { lastLimit: '32Gi' },
    });
    await world.annotate(name, { 'headroom.dev/state': 'corrupt', 'headroom.dev/ack': 'left' });
    await world.remove(settingsConfigMap());
    expect((await world.headroom(['cleanup', '--all', '--purge', '--yes'])).code).toBe(0);
    expect((await world.stored(name)).annotations).toEqual({});
  });
});
