import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Ajv from 'ajv-draft-04';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { inCheckout } from '../tools/manifests.js';
import { Background } from '../tools/processes.js';
import { cleanEnvironment, execute, scratchFolder } from './support/cli.js';
import { hasReference, referencePath } from './support/reference.js';
import { describeOnServer } from './support/world.js';

const INSTALL_MS = 400_000;

/** The developer's npm configuration, without what the running `npm test` has added to it. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(npm_(package|lifecycle|command|execpath|config_(local_prefix|global_prefix|prefix))|NODE_ENV$)/.test(name),
  ),
);

async function must(program, args, cwd) {
  const result = await execute(program, args, { cwd, env });
  expect(result.code, result.stderr).toBe(0);
  return result.stdout;
}

/** The working tree as a repository of its own, so that no install rebuilds the bundle under the other tests. */
async function copyOfCheckout() {
  const copy = scratchFolder();
  for (const name of readdirSync(inCheckout('')).filter((each) => !['.git', 'node_modules', 'dist'].includes(each))) {
    cpSync(inCheckout(name), join(copy, name), { recursive: true });
  }
  await must('git', ['init', '--quiet'], copy);
  await must('git', ['add', '.'], copy);
  await must(
    'git',
    [
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.invalid',
      '-c',
      'commit.gpgsign=false',
      'commit',
      '--quiet',
      '-m',
      'Copy',
    ],
    copy,
  );
  return copy;
}

describeOnServer('the package', {}, (world) => {
  async function installGlobally(source) {
    const prefix = scratchFolder();
    await execute('npm', ['install', '-g', source], {
      cwd: prefix,
      env: { ...env, npm_config_prefix: prefix, npm_config_prefer_offline: 'true' },
    }).then(({ code, stderr }) => expect(code, stderr).toBe(0));
    for (const bin of ['headroom', 'kubectl-headroom']) {
      const name = await world.newNamespace();
      expect(
        await execute(join(prefix, 'bin', bin), ['reconcile'], { cwd: prefix, env: cleanEnvironment(world.env) }),
      ).toMatchObject({ code: 0, stderr: '' });
      expect((await world.stored(name)).default).toBe('32Gi');
    }
    return prefix;
  }

  it('installs from its tarball, with both bins and the typed core', { timeout: INSTALL_MS }, async () => {
    const copy = await copyOfCheckout();
    symlinkSync(inCheckout('node_modules'), join(copy, 'node_modules'));
    const tarball = (await must('npm', ['pack', '--silent'], copy)).trim();
    const consumer = join(await installGlobally(join(copy, tarball)), 'lib');
    const program = `import { formatQuantity, parseSettings, podBlockers, podSpecSchema } from 'kube-headroom';
      const pod = podSpecSchema.parse({ containers: [{ name: 'app', resources: { requests: { memory: '40Gi' } } }] });
      // @ts-expect-error A quantity is no number.
      export const wrong = () => formatQuantity(1);
      console.log(podBlockers(pod, parseSettings()).map((each) => each.reason + formatQuantity(each.request)).join());`;
    writeFileSync(join(consumer, 'use.mts'), program);
    await must(
      inCheckout('node_modules/.bin/tsc'),
      ['--strict', '--module', 'nodenext', '--target', 'es2023', 'use.mts'],
      consumer,
    );
    expect(await must(process.execPath, ['use.mjs'], consumer)).toBe('RequestAboveDefault40Gi\n');
  });

  it('installs from a git URL with no extra flag', { timeout: INSTALL_MS }, async () => {
    await installGlobally(`git+${pathToFileURL(await copyOfCheckout())}`);
  });

  it("runs as the image does: the bundle alone, with the Dockerfile's command", async () => {
    const app = join(scratchFolder(), 'app');
    mkdirSync(app);
    cpSync(inCheckout('dist'), app, { recursive: true });
    expect(existsSync(join(app, 'node_modules'))).toBe(false);
    const dockerfile = readFileSync(inCheckout('Dockerfile'), 'utf8');
    const [, ...command] = ['ENTRYPOINT', 'CMD'].flatMap((word) =>
      JSON.parse(new RegExp(`^${word} (.*)`, 'm').exec(dockerfile)[1]),
    );
    for (const args of [command.map((word) => word.replace('/app', app)), [join(app, 'server.js')]]) {
      const server = new Background(process.execPath, args, {
        cwd: app,
        env: cleanEnvironment({ ...world.env, PORT: '0', HEADROOM_HOST: '127.0.0.1' }),
      });
      onTestFinished(() => server.stop());
      const name = await world.newNamespace();
      const headers = {
        'ce-specversion': '1.0',
        'ce-id': '1',
        'ce-source': '/',
        'ce-type': 'dev.knative.sources.ping',
      };
      expect((await fetch(`http://127.0.0.1:${await server.port()}`, { method: 'POST', headers })).status).toBe(200);
      expect((await world.stored(name)).default).toBe('32Gi');
    }
  });
});

describe('func.yaml', () => {
  const func = parse(readFileSync(inCheckout('func.yaml'), 'utf8'));

  it('is cluster-local, and limits both containers', () => {
    expect(func.deploy).toMatchObject({
      labels: [{ key: 'networking.knative.dev/visibility', value: 'cluster-local' }],
      annotations: { 'queue.sidecar.serving.knative.dev/memory-resource-limit': '128Mi' },
      options: { resources: { limits: { memory: '384Mi' } } },
    });
  });

  it.skipIf(!hasReference)("is valid against func's schema", () => {
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(
      JSON.parse(readFileSync(referencePath('schemas/func_yaml-schema.json'), 'utf8')),
    );
    validate(func);
    expect(validate.errors).toBeNull();
  });
});
