import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { refuse, Unrenderable } from '../../core/audit/gitops/step.js';
import { messageOf } from '../../core/base/errors.js';
import { MAX_BYTES } from '../../files/read-files.js';

const RENDER_SECONDS = 120;
/** Of a long message this much is kept at each end. */
const MESSAGE_END = 300;

const failureSchema = z.object({
  code: z.unknown().optional(),
  killed: z.boolean().optional(),
  stderr: z.string().default(''),
});

export class MissingTool extends Unrenderable {}

/** Runs programs without a shell, and gives them folders that last only for this run. */
export class Tools {
  private constructor(
    private readonly root: string,
    private readonly seconds: number,
  ) {}

  static async during<T>(seconds: number | undefined, work: (tools: Tools) => Promise<T>): Promise<T> {
    const root = await mkdtemp(join(tmpdir(), 'headroom-render-'));
    try {
      return await work(new Tools(root, seconds ?? RENDER_SECONDS));
    } finally {
      await rm(root, { recursive: true, force: true });
    }
  }

  folder(): Promise<string> {
    return mkdtemp(join(this.root, 'x'));
  }

  async run(program: string, args: readonly string[]): Promise<string> {
    const none = join(this.root, 'none');
    // A URL's scheme can name one of Helm's plugins. No tool is to reach a cluster, or ask for a password.
    const own = {
      HELM_PLUGINS: none,
      KUBECONFIG: none,
      GIT_TERMINAL_PROMPT: '0',
      HELM_CACHE_HOME: this.root,
      TMPDIR: this.root,
      // These tools end soon, and would otherwise spend a fifth of their time collecting garbage.
      GOGC: '300',
    };
    try {
      const running = promisify(execFile)(program, args, {
        cwd: this.root,
        env: { ...process.env, ...own },
        maxBuffer: MAX_BYTES,
        timeout: this.seconds * 1000,
        killSignal: 'SIGKILL',
      });
      running.child.stdin?.end();
      return (await running).stdout;
    } catch (error) {
      const { code, killed, stderr = '' } = failureSchema.safeParse(error).data ?? {};
      if (code === 'ENOENT') throw new MissingTool(`${program} is not on PATH`);
      if (killed && code === null) refuse(`${program} did not end within ${this.seconds} s (see --timeout)`);
      refuse(`${program} failed: ${stderr.trim() || messageOf(error)}`);
    }
  }

  /** One line, in which a copy has the path of its original. */
  tidy(message: string): string {
    const [first, ...parts] = message.split(`${this.root}/x`);
    const line = [first, ...parts.map((each) => each.replace(/^\w{6}/, ''))].join('').replace(/\s+/g, ' ');
    const short =
      line.length > 2 * MESSAGE_END ? `${line.slice(0, MESSAGE_END)} ... ${line.slice(-MESSAGE_END)}` : line;
    return short.replace(/\.$/, '');
  }
}
