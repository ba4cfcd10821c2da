import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { examples } from './options.js';

interface CommandModule {
  define(command: Command): void;
}

/** Only the command that is run gets loaded. */
const COMMANDS = new Map<string, () => Promise<CommandModule>>([
  ['audit', () => import('./commands/audit.js')],
  ['reconcile', () => import('./commands/reconcile.js')],
  ['status', () => import('./commands/status.js')],
  ['ack', () => import('./commands/ack.js')],
  ['cleanup', () => import('./commands/cleanup.js')],
  ['serve', () => import('./commands/serve.js')],
  ['watch', () => import('./commands/watch.js')],
  ['replay', () => import('./commands/replay.js')],
  ['reserve', () => import('./commands/reserve.js')],
]);

export async function run(given: readonly string[]): Promise<void> {
  const args = withCommandFirst(given);
  const program = new Command('headroom')
    .description("Keeps a cluster's system pods from being OOM-killed for a tenant's load.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Run it with --help for the options and some examples.')
    .addHelpText(
      'after',
      examples({
        'headroom reconcile --namespaces kube-system --dry-run': 'what would change',
        'headroom status': 'each namespace, and how to mend it',
        'headroom ack --help': 'more about one command',
      }),
    );
  for (const [name, load] of COMMANDS) {
    if (name === args[0] || !COMMANDS.has(args[0] ?? '')) (await load()).define(program.command(name));
  }
  await program.parseAsync(args, { from: 'user' });
}

/** kubectl's users put flags before the command as often as after it. */
function withCommandFirst(args: readonly string[]): readonly string[] {
  if (!args[0]?.startsWith('-')) return args;
  const at = args.findIndex(
    (arg, index) => COMMANDS.has(arg) && !['--context', '--kubeconfig'].includes(args[index - 1] ?? ''),
  );
  return at < 0 ? args : [...args.slice(at, at + 1), ...args.toSpliced(at, 1)];
}
