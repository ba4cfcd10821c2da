import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { unpackDebian } from './control-plane/debian.js';
import { Background, freePorts } from './processes.js';

/** A real store from Debian's packages, on loopback. */
export interface Store {
  readonly url: string;
  readonly port: number;
  stop(): Promise<void>;
}

const programOf = (debianPackage: string, name = debianPackage): string =>
  join(unpackDebian(debianPackage, [debianPackage]), 'usr/bin', name);

async function start(program: string, folder: string, argsFor: (address: string) => string[]): Promise<Store> {
  const [port = 0] = await freePorts(1);
  const url = `http://127.0.0.1:${port}`;
  const server = new Background(program, argsFor(`127.0.0.1:${port}`));
  await server.until('the store', () =>
    fetch(`${url}/api/v1/query?query=1`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  return { url, port, stop: () => server.stop().then(() => rmSync(folder, { recursive: true, force: true })) };
}

/** `samples` are lines of `name{labels} value SECONDS`, each series in the order of time. */
export async function startPrometheus(samples: readonly string[], config: object = {}): Promise<Store> {
  const folder = mkdtempSync(join(tmpdir(), 'headroom-prometheus-'));
  const [data, input, configFile] = [join(folder, 'data'), join(folder, 'in.om'), join(folder, 'config.yml')];
  writeFileSync(configFile, JSON.stringify(config));
  if (samples.length > 0) {
    writeFileSync(input, `${samples.join('\n')}\n# EOF\n`);
    const backfill = ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=744h', input, data];
    await promisify(execFile)(programOf('prometheus', 'promtool'), backfill);
  }
  return start(programOf('prometheus'), folder, (address) => [
    `--config.file=${configFile}`,
    `--storage.tsdb.path=${data}`,
    '--storage.tsdb.retention.time=30d',
    `--web.listen-address=${address}`,
  ]);
}

export async function startVictoriaMetrics(samples: readonly string[]): Promise<Store> {
  const folder = mkdtempSync(join(tmpdir(), 'headroom-victoria-'));
  const store = await start(programOf('victoria-metrics'), folder, (address) => [
    `-storageDataPath=${folder}`,
    `-httpListenAddr=${address}`,
    '-memory.allowedBytes=1GB',
    '-loggerLevel=ERROR',
  ]);
  await importInto(store, '/prometheus', samples.map((line) => `${line}000`).join('\n'));
  await flush(store);
  return store;
}

/** For VictoriaMetrics. `format` is `/prometheus` for lines of text, and empty for lines of JSON. */
export async function importInto({ url }: Store, format: string, body: string): Promise<void> {
  const response = await fetch(`${url}/api/v1/import${format}`, { method: 'POST', body });
  if (!response.ok) throw new Error(await response.text());
}

export async function flush({ url }: Store): Promise<void> {
  await (await fetch(`${url}/internal/force_flush`)).text();
}
