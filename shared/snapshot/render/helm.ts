import { existsSync } from 'node:fs';
import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { chartIn, type HelmStep, refuse, type RemoteChart } from '../../core/audit/gitops/step.js';
import { MAX_BYTES, readText } from '../../files/read-files.js';
import { readChart } from '../chart.js';
import type { Tools } from './tools.js';

const QUOTED_API = /(?<=")[a-z0-9-]+(\.[a-z0-9-]+)+\/v\d\w*(\/[A-Z]\w*)?(?=")/g;

/** Text of the repository goes after `--` or after a flag's `=`, and so never is a flag. */
export class Helm {
  private readonly pulled = new Map<string, Promise<string>>();
  private readonly rendered = new Map<string, Promise<string>>();

  constructor(private readonly tools: Tools) {}

  /** What the chart makes with these APIs. If it asks about others, or about an upgrade, then also what it makes so. */
  async render(step: HelmStep, apiVersions: readonly string[]): Promise<string[]> {
    const source = typeof step.chart === 'string' ? step.chart : await this.pull(step.chart);
    const chart = await this.completed(source, step.replacesDefaults);
    const text = await templatesOf(chart);
    const flagsFor = (apis: readonly string[]): string[] => apis.map((each) => `--api-versions=${each}`);
    const asks = text.includes('APIVersions');
    const unknown = [...new Set(asks ? text.match(QUOTED_API) : [])].filter((each) => !apiVersions.includes(each));
    const failures: unknown[] = [];
    const attempt = async (...more: string[]): Promise<string[]> => {
      const flags = [...flagsFor(asks ? apiVersions : []), ...more];
      try {
        return [await once(this.rendered, [step, flags], () => this.template(step, source, chart, flags))];
      } catch (error) {
        failures.push(error);
        return [];
      }
    };
    const texts = await attempt();
    if (/\.Release\.Is(Upgrade|Install)/.test(text)) texts.push(...(await attempt('--is-upgrade')));
    const withAll = unknown.length > 0 ? await attempt(...flagsFor(unknown)) : [];
    // A chart may insist on an API, or fail with one, which must not hide what the others bring.
    if (withAll.length === 0) for (const each of unknown) texts.push(...(await attempt(...flagsFor([each]))));
    if (texts.length + withAll.length === 0) throw failures[0];
    return [...new Set([...texts, ...withAll])];
  }

  private async template(step: HelmStep, source: string, chart: string, own: readonly string[]): Promise<string> {
    const files = (step.files ?? [])
      .map((file) => (isAbsolute(file) ? file : join(source, resolve('/', file))))
      .filter((file) => !step.allowsMissingFiles || existsSync(file));
    const folder = await this.tools.folder();
    const flags = [...(step.flags ?? []).map(([flag, value]) => `--${flag}=${value}`), ...own];
    // Helm would split a file's name at commas, or take it for a URL.
    for (const [index, text] of [...(await Promise.all(files.map(readText))), ...step.values].entries()) {
      await writeFile(join(folder, `${index}.yaml`), text);
      flags.push(`--values=${join(folder, `${index}.yaml`)}`);
    }
    const fixed = ['template', '--include-crds', '--skip-tests', `--namespace=${step.namespace}`];
    return this.tools.run('helm', [...fixed, ...flags, '--', step.release, chart]);
  }

  private pull(chart: RemoteChart): Promise<string> {
    const { name, repo, version, isPlainHttp } = chart;
    if (!/^(https?|oci):\/\//.test(repo ?? name)) refuse(`the chart ${name} comes from no HTTP or OCI repository`);
    return once(this.pulled, chart, async () => {
      const folder = await this.tools.folder();
      const flags = [repo && `--repo=${repo}`, version && `--version=${version}`, isPlainHttp && '--plain-http'];
      const given = flags.flatMap((each) => each || []);
      await this.tools.run('helm', ['pull', '--untar', `--untardir=${folder}`, ...given, '--', name]);
      const names = await readdir(folder);
      return join(folder, names.find((each) => existsSync(join(folder, each, 'Chart.yaml'))) ?? '');
    });
  }

  /** The chart, or else a copy of it that has its dependencies and, if so wanted, no values. */
  private async completed(folder: string, lacksValues = false, dependents: readonly string[] = []): Promise<string> {
    if (dependents.includes(folder)) refuse(`the chart ${folder} depends on itself, in a cycle`);
    const vendored = await readdir(join(folder, 'charts')).catch(() => []);
    const missing = (await readChart(folder)).dependencies.filter(
      ({ name, version, repository }) =>
        repository && !vendored.some((each) => each === name || each === `${name}-${version}.tgz`),
    );
    if (missing.length === 0 && !lacksValues) return folder;
    const copy = await this.tools.folder();
    const isStale = (path: string): boolean =>
      path.endsWith('.tgz') &&
      missing.some(({ name }) => /^v?\d/.test(path.replace(join(folder, 'charts', `${name}-`), '')));
    await cp(folder, copy, { recursive: true, dereference: true, filter: (path) => !isStale(path) });
    if (lacksValues) await writeFile(join(copy, 'values.yaml'), '');
    for (const [index, { name, version, repository = '', folder: local }] of missing.entries()) {
      const source = local
        ? await this.completed(local, false, [...dependents, folder])
        : await this.pull(chartIn(repository, name, version));
      await cp(source, join(copy, 'charts', `dependency-${index}`), { recursive: true, dereference: true });
    }
    return copy;
  }
}

function once<T>(known: Map<string, T>, input: unknown, make: () => T): T {
  const key = JSON.stringify(input);
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** With those of its subcharts. An unzipped archive holds its files' text as it is. */
async function templatesOf(chart: string): Promise<string> {
  const names = await readdir(chart, { recursive: true });
  const texts = names
    .filter((name) => /(^|\/)templates\/.*\.(ya?ml|tpl)$|\.tgz$/.test(name))
    .map(async (name) => {
      const bytes = await readFile(join(chart, name));
      return (name.endsWith('.tgz') ? gunzipSync(bytes, { maxOutputLength: MAX_BYTES }) : bytes).toString();
    });
  return (await Promise.all(texts)).join('\n');
}
