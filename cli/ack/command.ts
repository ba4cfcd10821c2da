import type { Command } from 'commander';
import pMap from 'p-map';
import { describeFailure } from '../../shared/cluster/failure.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import { isEnabled, type Settings } from '../../shared/core/settings/settings.js';
import type { NamespaceStatus } from '../../shared/core/protect/status.js';
import { createContext } from '../../shared/reconcile/context.js';
import { type Acknowledgement, awaitResult, writeToken } from './token.js';
import { addCommonOptions, type CommonFlags, examples, parseSeconds } from '../common/options.js';
import { reportFailures } from '../output/outcome.js';
import { withProgress } from '../output/progress.js';
import { table } from '../output/table.js';
import { confirm, print, printJson, tell } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import { readOverview } from '../common/overview.js';
import { settingsForWriting, withCluster } from '../common/session.js';

interface Flags extends CommonFlags {
  readonly all?: boolean;
  readonly wait?: boolean;
  readonly yes?: boolean;
  readonly timeout: number;
}

const PARALLEL = 8;

export function define(command: Command): void {
  command
    .description('acknowledge holds, so that the default returns')
    .argument('[namespace...]', 'held namespaces')
    .option('--all', 'every hold without blockers, as after lowering the limit')
    .option('--wait', 'wait until the functions have judged each acknowledgement')
    .option('--timeout <seconds>', 'how long --wait waits', parseSeconds, 60)
    .option('-y, --yes', 'do not ask');
  addCommonOptions(command)
    .addHelpText(
      'after',
      examples({
        'headroom ack cozy-linstor --wait': 'after fixing its blocker',
        'headroom ack --all --yes': 'after lowering the limit',
      }),
    )
    .action((names: string[], flags: Flags) => ack([...new Set(names)], flags));
}

async function ack(names: readonly string[], flags: Flags): Promise<void> {
  if (names.length > 0 === (flags.all ?? false))
    throw new InputError('name the held namespaces, or pass --all, but not both');
  await withCluster(flags, async (cluster, log) => {
    const context = createContext(cluster, await settingsForWriting(cluster, flags), log);
    const { namespaces, gaps } = await readOverview(cluster, context.settings.last);
    for (const gap of gaps) tell(`warning: ${describeFailure(gap)}`);
    const holds = flags.all
      ? unblockedHolds(namespaces)
      : names.map((name) => holdOf(name, namespaces, context.settings.last));
    if (holds.length === 0)
      return flags.output === 'json' ? printJson({ acknowledged: [] }) : print('There is no hold to acknowledge.');

    tell(
      table(
        ['NAMESPACE', 'TOKEN', 'WHY'],
        holds.map(({ name, ack = '', message = '' }) => [name, ack, message]),
        'plain',
      ).join('\n'),
    );
    for (const { name, blockers } of holds) {
      if (blockers.some(({ reason }) => reason !== 'DeniedByPolicy'))
        tell(`warning: ${name} still has a blocker, so this acknowledgement will be refused`);
      else if (blockers.length > 0) tell(`warning: unless the policy has changed, it will deny pods in ${name} again`);
    }
    if (!flags.yes) await confirm(`Acknowledge ${count(holds.length, 'hold')}?`);

    const written = await pMap(holds, ({ name, ack = '' }) => writeToken(context, name, ack), {
      concurrency: PARALLEL,
    });
    const deadline = Date.now() + flags.timeout * 1000;
    const judge = (): Promise<Acknowledgement[]> =>
      pMap(written, (each) => awaitResult(context, each, deadline), { concurrency: PARALLEL });
    report(flags.wait ? await withProgress('Waiting for the functions', 'namespaces', judge) : written, flags);
  });
}

function unblockedHolds(namespaces: readonly NamespaceStatus[]): NamespaceStatus[] {
  const held = namespaces.filter(({ status, ack }) => status === 'held' && ack !== undefined);
  for (const { name, message } of held.filter(({ blockers }) => blockers.length > 0))
    tell(`Leaving ${name}: ${message}.`);
  return held.filter(({ blockers }) => blockers.length === 0);
}

function holdOf(name: string, namespaces: readonly NamespaceStatus[], settings: Settings): NamespaceStatus {
  const found = namespaces.find((namespace) => namespace.name === name);
  if (found?.ack !== undefined && isEnabled(settings)) return found;
  const why = !isEnabled(settings)
    ? 'Headroom is disabled'
    : found
      ? `it is ${found.status}`
      : 'no such namespace is targeted';
  throw new InputError(`${quote(name)} has no hold to acknowledge: ${why}; see "headroom status"`);
}

function report(acknowledged: readonly Acknowledgement[], flags: Flags): void {
  if (flags.output === 'json') {
    printJson({ acknowledged });
  } else {
    print(
      ...table(
        ['NAMESPACE', 'RESULT'],
        acknowledged.map(({ namespace, result }) => [namespace, result]),
      ),
    );
    if (!flags.wait) tell('Running functions judge it at once. Where there are none, run "headroom reconcile".');
  }
  reportFailures(
    acknowledged.flatMap(({ namespace, problem }) => (problem === undefined ? [] : [{ namespace, message: problem }])),
  );
}
