import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { JsonStrictValidator } from '@cyclonedx/cyclonedx-library/Validation';
import Ajv from 'ajv-draft-04';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { inCheckout } from '../tools/manifests.js';
import { Background } from '../tools/processes.js';
import { helm, helmPath } from './support/chart.js';
import { readJson } from './support/data.js';
import { cleanEnvironment, execute, scratchFolder } from './support/cli.js';
import { hasReference, referencePath } from './support/reference.js';
import { OVERSIZED, pod, workload } from './support/objects.js';
import { need } from './support/tools.js';
import { binaries, describeOnServer } from './support/world.js';

const INSTALL_MS = 400_000;
const NODE_24 = { folder: 'node-24', programs: ['node'], packages: ['nodejs=24'], isPinned: true };
const ACTIONLINT = {
  folder: 'actionlint',
  programs: ['actionlint', 'shellcheck'],
  packages: ['actionlint', 'shellcheck'],
};
const node24 = need(NODE_24, 'Node 24')?.node;
const linters = need(ACTIONLINT, 'the workflows');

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

  it.skipIf(!helmPath)(
    'packs a release whose chart, plugin and tarball install, with the typed core',
    { timeout: INSTALL_MS },
    async () => {
      const copy = await copyOfCheckout();
      symlinkSync(inCheckout('node_modules'), join(copy, 'node_modules'));
      const { version } = readJson(inCheckout('package.json'));
      const digest = `sha256:${'a'.repeat(64)}`;
      const flags = [
        '--image',
        'example.invalid/headroom',
        '--digest',
        digest,
        '--homepage',
        'https://example.invalid/h',
      ];
      const pack = (tag) => execute('npm', ['run', 'pack-release', '--', '--tag', tag, ...flags], { cwd: copy, env });
      await must('npm', ['run', 'build'], copy);
      expect(await pack('v9.9.9')).toMatchObject({ code: 1, stderr: expect.stringContaining('must agree') });
      expect(await pack(`v${version}`)).toMatchObject({ code: 0 });
      const release = join(copy, 'release');
      expect((await must('sha256sum', ['-c', 'SHA256SUMS'], release)).match(/OK/g)).toHaveLength(5);
      const rendered = await helm([
        'template',
        join(release, `headroom-${version}.tgz`),
        '--set',
        'monitoring.alerts=true',
      ]);
      expect(rendered.stdout).toContain(`example.invalid/headroom@${digest}`);
      expect(rendered.stdout).toContain(`https://example.invalid/h/blob/v${version}/docs/runbook.md#alerts`);

      // As krew does: check, unpack, and link.
      const [{ uri, sha256, bin }] = parse(readFileSync(join(release, 'headroom.krew.yaml'), 'utf8')).spec.platforms;
      const [archive, store] = [
        uri.replace(`https://example.invalid/h/releases/download/v${version}/`, ''),
        scratchFolder(),
      ];
      expect(await must('sha256sum', [archive], release)).toContain(sha256);
      await must('tar', ['-xzf', archive, '-C', store], release);
      symlinkSync(join(store, bin), join(release, 'kubectl-headroom'));
      const plugin = await execute(binaries.kubectl, ['headroom', 'status'], {
        env: cleanEnvironment({ ...world.env, PATH: `${release}:${process.env.PATH}` }),
      });
      expect(plugin).toMatchObject({ code: 0, stdout: expect.stringContaining('amespace') });

      const tarball = `release/kube-headroom-${version}.tgz`;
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
    },
  );

  it('installs from a git URL with no extra flag', { timeout: INSTALL_MS }, async () => {
    await installGlobally(`git+${pathToFileURL(await copyOfCheckout())}`);
  });

  it.skipIf(!node24)(
    "runs as the image does: the bundle alone, on its Node, with the Dockerfile's command",
    async () => {
      const app = join(scratchFolder(), 'app');
      mkdirSync(app);
      cpSync(inCheckout('dist'), app, { recursive: true });
      expect(existsSync(join(app, 'node_modules'))).toBe(false);
      const dockerfile = readFileSync(inCheckout('Dockerfile'), 'utf8');
      expect(dockerfile).toContain(`node:${/\d+/.exec(await must(node24, ['--version']))}-alpine`);
      const [, ...command] = ['ENTRYPOINT', 'CMD'].flatMap((word) =>
        JSON.parse(new RegExp(`^${word} (.*)`, 'm').exec(dockerfile)[1]),
      );
      for (const args of [command.map((word) => word.replace('/app', app)), [join(app, 'server.js')]]) {
        const server = new Background(node24, args, {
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
        const url = `http://127.0.0.1:${await server.port()}`;
        const afterPing = async () => {
          expect((await fetch(url, { method: 'POST', headers })).status).toBe(200);
          return world.stored(name);
        };
        await world.create(pod(name, 'big', OVERSIZED));
        const { token, status } = await afterPing();
        expect(status).toBe('held');
        await world.remove(pod(name, 'big'));
        await world.annotate(name, { 'headroom.dev/ack': token });
        expect((await afterPing()).default).toBe('32Gi');
        await world.create(workload('Deployment', name, 'big', OVERSIZED));
        expect(await afterPing()).toMatchObject({ status: 'held', default: undefined });
        await world.label(name, { 'headroom.dev/system': null });
        expect((await afterPing()).status).toBeUndefined();
        expect(server.output).not.toMatch(/Warning: /);
      }
    },
  );
});

describe('the SBOM', () => {
  const text = () => readFileSync(inCheckout('dist/sbom.cdx.json'), 'utf8');

  it("is valid against CycloneDX's schema", async () => {
    expect(await new JsonStrictValidator('1.6').validate(text())).toBeNull();
  });

  it('lists what the source maps show in the bundle, and npm counts each as a production dependency', async () => {
    const { components } = JSON.parse(text());
    const maps = readdirSync(inCheckout('dist'), { recursive: true }).filter((file) => file.endsWith('.map'));
    const sources = maps.flatMap((file) => readJson(inCheckout(`dist/${file}`)).sources);
    const bundled = new Set(
      sources.flatMap((source) => /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(source)?.[1] ?? []),
    );
    expect(bundled.size).toBeGreaterThan(50);
    expect(components.map(({ name }) => name)).toEqual(expect.arrayContaining([...bundled]));
    const production = await must('npm', ['ls', '--omit=dev', '--all', '--parseable', '--long'], inCheckout(''));
    expect(components.filter(({ name, version }) => !production.includes(`:${name}@${version}`))).toEqual([]);
  });
});

it.skipIf(!linters)('has workflows that pass actionlint', async () => {
  const documented = join(scratchFolder(), 'audit.yml');
  writeFileSync(documented, /```yaml\n([^]*?)```/.exec(readFileSync(inCheckout('docs/ci.md'), 'utf8'))[1]);
  const files = [...['ci', 'release'].map((name) => `.github/workflows/${name}.yml`), documented];
  expect(
    await execute(linters.actionlint, ['-shellcheck', linters.shellcheck, ...files], { cwd: inCheckout(''), env }),
  ).toMatchObject({ code: 0, stdout: '' });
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

  it("pins the image's Node", () => {
    expect(func.build.buildEnvs).toContainEqual({ name: 'BP_NODE_VERSION', value: '24.*' });
  });

  it.skipIf(!hasReference)("is valid against func's schema", () => {
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(
      JSON.parse(readFileSync(referencePath('schemas/func_yaml-schema.json'), 'utf8')),
    );
    validate(func);
    expect(validate.errors).toBeNull();
  });
});
