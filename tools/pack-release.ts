// Packs what a tag publishes, but for the image: the npm package, the chart, a krew archive with its manifest, and the SBOM.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { parseDocument, stringify } from 'yaml';
import manifest from '../package.json' with { type: 'json' };
import { HELM, howToGet, locate } from './control-plane/binaries.js';
import { inCheckout } from './manifests.js';

const program = new Command('pack-release')
  .requiredOption('--tag <tag>', 'v and the version of the package')
  .requiredOption('--image <repository>', "the chart's default image")
  .option('--digest <digest>', "the image's digest, which the chart then pins", '')
  .requiredOption('--homepage <url>', 'the repository, where krew downloads and alerts find the runbook')
  .option('--out <folder>', 'where to put the files', 'release')
  .parse();
const { tag, image, digest, homepage, ...flags } =
  program.opts<Record<'tag' | 'image' | 'digest' | 'homepage' | 'out', string>>();
const out = resolve(flags.out);
const { version, description } = manifest;
const chart = parseDocument(readFileSync(inCheckout('deploy/chart/Chart.yaml'), 'utf8'));
const helm = locate(HELM)?.helm ?? program.error(howToGet(HELM));

if (tag !== `v${version}` || chart.get('version') !== version || chart.get('appVersion') !== version)
  program.error(`the tag is ${tag}, but package.json has ${version}; they and both versions in Chart.yaml must agree`);
if (!/^(sha256:[0-9a-f]{64})?$/.test(digest)) program.error(`--digest is ${digest}, not sha256: and 64 digits`);
if (!existsSync(inCheckout('dist/types'))) program.error('dist is not complete; run "npm run build" first');
if (existsSync(out) && readdirSync(out).length > 0) program.error(`${out} is not empty`);

const run = (file: string, args: readonly string[], cwd: string): void =>
  void execFileSync(file, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] });
const sha256 = (file: string): string =>
  createHash('sha256')
    .update(readFileSync(join(out, file)))
    .digest('hex');
const stage = mkdtempSync(join(tmpdir(), 'headroom-release-'));
process.on('exit', () => rmSync(stage, { recursive: true }));
mkdirSync(out, { recursive: true });

run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', out], inCheckout(''));

cpSync(inCheckout('deploy/chart'), join(stage, 'chart'), { recursive: true });
const values = parseDocument(readFileSync(join(stage, 'chart/values.yaml'), 'utf8'));
values.setIn(['image', 'repository'], image);
values.setIn(['image', 'digest'], digest);
values.setIn(['monitoring', 'runbookUrl'], `${homepage}/blob/${tag}/docs/runbook.md`);
writeFileSync(join(stage, 'chart/values.yaml'), values.toString());
run(helm, ['package', 'chart', '--destination', out], stage);

const archive = `kubectl-headroom-${version}.tar.gz`;
const isForLibrary = (path: string): boolean =>
  ['dist/types', 'dist/core.js'].some((each) => path === inCheckout(each));
cpSync(inCheckout('dist'), join(stage, 'plugin'), { recursive: true, filter: (path) => !isForLibrary(path) });
copyFileSync(inCheckout('LICENSE'), join(stage, 'plugin/LICENSE'));
run('tar', ['-czf', join(out, archive), ...readdirSync(join(stage, 'plugin'))], join(stage, 'plugin'));
const platform = {
  selector: { matchExpressions: [{ key: 'os', operator: 'In', values: ['darwin', 'linux'] }] },
  uri: `${homepage}/releases/download/${tag}/${archive}`,
  sha256: sha256(archive),
  bin: 'headroom.js',
};
const plugin = {
  apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
  kind: 'Plugin',
  metadata: { name: 'headroom' },
  spec: {
    version: tag,
    homepage,
    shortDescription: 'Keep system pods from being OOM-killed',
    description,
    caveats: 'It needs Node 20.19 or later on PATH.',
    platforms: [platform],
  },
};
writeFileSync(join(out, 'headroom.krew.yaml'), stringify(plugin));

copyFileSync(inCheckout('dist/sbom.cdx.json'), join(out, 'sbom.cdx.json'));
const sums = readdirSync(out)
  .map((file) => `${sha256(file)}  ${file}\n`)
  .join('');
writeFileSync(join(out, 'SHA256SUMS'), sums);
process.stdout.write(sums);
