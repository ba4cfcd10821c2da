import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { withoutLogins } from '../shared/core/base/errors.js';
import { examples } from './common/options.js';

interface CommandModule {
  define(command: Command): void;
}

/** Only the command that is run gets loaded. */
const COMMANDS = new Map<string, () => Promise<CommandModule>>([
  ['audit', () => import('./audit/command.js')],
  ['kills', () => import('./kills/command.js')],
  ['reconcile', () => import('./reconcile/command.js')],
  ['status', () => import('./status/command.js')],
  ['ack', () => import('./ack/command.js')],
  ['size', () => import('./size/command.js')],
  ['rollout', () => import('./rollout/command.js')],
  ['cleanup', () => import('./cleanup/command.js')],
  ['serve', () => import('./serve/command.js')],
  ['watch', () => import('./watch/command.js')],
  ['replay', () => import('./replay/command.js')],
  ['reserve', () => import('./reserve/command.js')],
]);

export async function run(args: readonly string[]): Promise<void> {
  const program = new Command('headroom')
    .description("Keeps a cluster's system pods from being OOM-killed for a tenant's load.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(withoutValues(message)) })
    .showHelpAfterError('Run it with --help for the options and some examples.')
    .addHelpText(
      'after',
      examples({
        'headroom reconcile --namespaces kube-system --dry-run': 'what would change',
        'headroom status': 'each namespace, and how to fix it',
        'headroom ack --help': 'more about one command',
      }),
    );
  for (const [name, load] of COMMANDS) {
    if (name === args[0] || !COMMANDS.has(args[0] ?? '')) (await load()).define(program.command(name));
  }
  await program.parseAsync(withCommandFirst(args, program), { from: 'user' });
}

/** The value of a misspelt flag may be a credential. */
function withoutValues(message: string): string {
  return withoutLogins(message.replace(/^(error: unknown option '[^=']*)=.*'/s, "$1'"));
}

/** kubectl's users put flags before the command as often as after it. A flag's value is never the command. */
function withCommandFirst(args: readonly string[], program: Command): readonly string[] {
  const withValue = program.commands
    .flatMap(({ options }) => options)
    .flatMap(({ required, short, long }) => (required ? [short, long] : []));
  const takesNext = (flag: string): boolean =>
    flag.startsWith('--')
      ? withValue.includes(flag)
      : [...flag.slice(1)].findIndex((letter) => withValue.includes(`-${letter}`)) === flag.length - 2;
  let at = 0;
  for (let flag = args[0]; flag?.startsWith('-'); flag = args[at]) at += takesNext(flag) ? 2 : 1;
  return COMMANDS.has(args[at] ?? '') ? [...args.slice(at, at + 1), ...args.toSpliced(at, 1)] : args;
}
