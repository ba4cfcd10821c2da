import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const KEPT_OUTPUT = 1_000_000;
const running = new Set<ChildProcess>();

process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
// Without a handler a signal ends the process with no `exit` event, and the servers would stay behind.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, () => process.exit(130));

/** A program running beside this one, and ended with it at the latest. */
export class Background {
  /** The latest of its stdout and stderr. */
  output = '';
  readonly child: ChildProcess;
  /** Its exit code; null when a signal ended it. */
  readonly ended: Promise<number | null>;

  constructor(program: string, args: readonly string[], options: SpawnOptions = {}) {
    this.child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
    running.add(this.child);
    const keep = (text: string): void => {
      this.output += text;
      if (this.output.length > 2 * KEPT_OUTPUT) this.output = this.output.slice(-KEPT_OUTPUT);
    };
    for (const stream of [this.child.stdout, this.child.stderr]) stream?.setEncoding('utf8').on('data', keep);
    this.child.on('error', (error) => keep(error.message));
    this.ended = new Promise<number | null>((resolve) => this.child.on('close', resolve)).finally(() =>
      running.delete(this.child),
    );
  }

  /** Polls until `probe` gives something, and fails with the program's output if it ends first. */
  async until<T>(
    what: string,
    probe: () => T | undefined | false | Promise<T | undefined | false>,
    seconds = 90,
  ): Promise<T> {
    for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
      const hadEnded = !running.has(this.child);
      const result = await probe();
      if (result !== undefined && result !== false) return result;
      if (hadEnded) break;
    }
    throw new Error(`gave up waiting for ${what}:\n${this.output.slice(-3000)}`);
  }

  /** The port in Headroom's "listening" log line. */
  async port(): Promise<number> {
    return Number(await this.until('it to listen', () => /"port":(\d+)/.exec(this.output)?.[1]));
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(amount: number): Promise<number[]> {
  const servers = Array.from({ length: amount }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers
    .map((server) => server.address())
    .map((address) => (typeof address === 'object' && address ? address.port : 0));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
