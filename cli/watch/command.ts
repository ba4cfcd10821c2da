import { createServer } from 'node:http';
import type { Command } from 'commander';
import { createHandler, FUNCTION_SPECS, parseFunctionName } from '../../functions/registry.js';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Kind } from '../../shared/core/kube/kinds.js';
import { InputError } from '../../shared/core/base/errors.js';
import { createMessageHandler, OUTCOME_HEADER } from '../../shared/server/handler.js';
import type { MessageHandler } from '../../shared/server/message.js';
import type { FunctionName } from '../../shared/reconcile/function-spec.js';
import type { Log } from '../../shared/telemetry/log.js';
import { observeRequests } from '../../shared/server/requests.js';
import { createContext } from '../../shared/reconcile/context.js';
import { deliver, isWorthRetrying, wasAccepted } from '../../shared/server/deliver.js';
import { mainKinds, runEventSource } from './event-source.js';
import { createApp } from '../../shared/server/app.js';
import { createJsonLog } from '../../shared/telemetry/json-log.js';
import { listen, parsePort, terminationSignal } from '../../shared/server/lifecycle.js';
import { Metrics } from '../../shared/telemetry/metrics.js';
import { fixedSettings } from '../../shared/reconcile/settings-source.js';
import { addCommonOptions, type CommonFlags, examples, parseSeconds } from '../common/options.js';
import { Filter } from './filter.js';
import type { Destination } from './route.js';
import { type Sink, sinksFor } from './sinks.js';
import { openRecorder } from '../common/recording.js';
import { ownSettings, settingsForWriting, withCluster } from '../common/session.js';

interface Flags extends CommonFlags {
  readonly function?: string;
  readonly sink?: string;
  readonly record?: string;
  readonly filter?: boolean;
  readonly resync: number;
  readonly port?: string;
  readonly host?: string;
}

export function define(command: Command): void {
  command
    .description('turn watches into events for the functions, in this process or at a sink')
    .option('--function <name>', 'only one of scan, apply, cleanup, reserve (HEADROOM_FUNCTION)')
    .option('--sink <url>', 'send the events there, not to functions in this process (K_SINK)')
    .option('--filter', 'send and record only the changes that a function would act on; the default with K_SINK')
    .option('--no-filter', 'send every change')
    .option('--record <file>', 'append every event to this file, for replay')
    .option('--resync <seconds>', 'time between full resyncs', parseSeconds, 300)
    .option('--port <port>', 'serve health and metrics on this port')
    .option('--host <address>', 'the address for --port (HEADROOM_HOST, default all)');
  addCommonOptions(command, ['json'])
    .addHelpText(
      'after',
      examples({
        'headroom watch --namespaces kube-system': 'keep it protected until Ctrl-C',
        'headroom watch --sink http://localhost:8080 --record events.jsonl': 'feed "headroom serve", and keep a copy',
      }),
    )
    .action((flags: Flags) => {
      const metrics = new Metrics();
      const name = parseFunctionName(flags.function ?? process.env.HEADROOM_FUNCTION);
      if (name === 'admit') throw new InputError('admit takes no events; run "headroom serve --function admit"');
      const sinks = sinksFor(flags.sink, name, process.env);
      // Knative sometimes starts a source without its sink. The functions must not run here then, under its account.
      if (flags.filter && flags.record === undefined && sinks.some(({ receive }) => receive === undefined))
        throw new InputError('--filter needs somewhere to send the events: --sink, K_SINK or --record');
      const log = createJsonLog(flags.logLevel ?? process.env.HEADROOM_LOG_LEVEL);
      return withCluster(
        flags,
        (cluster) => watch(cluster, flags, { log, metrics }, { name, sinks }),
        observeRequests(log, metrics),
      );
    });
}

async function watch(
  cluster: ApiCluster,
  flags: Flags,
  { log, metrics }: { log: Log; metrics: Metrics },
  { name, sinks }: { name: FunctionName | undefined; sinks: readonly Sink[] },
): Promise<void> {
  const address =
    flags.port === undefined
      ? undefined
      : { port: parsePort(flags.port), host: (flags.host ?? process.env.HEADROOM_HOST) || undefined };
  const settings = name === 'reserve' ? fixedSettings(ownSettings(flags)) : await settingsForWriting(cluster, flags);
  const record = flags.record === undefined ? undefined : openRecorder(flags.record, log);
  const ownFunctions = async (): Promise<MessageHandler> => {
    const context = { ...createContext(cluster, settings, log), gauges: metrics.cluster };
    return createMessageHandler(await createHandler(context, name), log, metrics);
  };
  const signal = terminationSignal();
  const isUp = new Map<Kind, boolean>();
  const isReady = (): boolean => isUp.size > 0 && [...isUp.values()].every(Boolean);
  const probes = address && (await listen(createServer(createApp({ log, metrics, isReady })), address, log));

  const isFiltered = flags.filter ?? (flags.sink === undefined && Boolean(process.env.K_SINK));
  const destinations = await Promise.all(
    sinks.map(async ({ functions, receive }) => ({
      send: sender(receive ?? (await ownFunctions()), log, signal),
      filter: isFiltered ? new Filter(functions, settings) : undefined,
    })),
  );
  const feedsReserve = sinks.some(({ functions }) => functions.includes('reserve'));
  await runEventSource(
    {
      cluster,
      log,
      destinations,
      record: record && ((event, isSent) => void ((isSent || !flags.filter) && record(event))),
      apiServer: await cluster.connect(),
      resyncSeconds: flags.resync,
      refresh: () => settings.read(),
      kinds: async () => [
        ...new Set([
          ...(feedsReserve ? FUNCTION_SPECS.reserve.watches : []),
          ...(name === 'reserve' ? [] : await mainKinds(cluster, settings.last)),
        ]),
      ],
      onWatch(kind, state) {
        const wasReady = isReady();
        isUp.set(kind, state !== 'down');
        metrics.setWatchUp(kind, state === 'up');
        if (isReady() && !wasReady) log.info({}, 'watching');
      },
    },
    signal,
  );
  await probes?.drain();
}

function sender(receive: MessageHandler, log: Log, signal: AbortSignal): Destination['send'] {
  return async (event) => {
    const answer = await deliver(receive, event, signal);
    if (wasAccepted(answer)) return undefined;
    const { 'ce-type': type, 'ce-subject': subject } = event.headers;
    log.error(
      { type, subject, status: answer.status },
      `the event is left to the next resync: ${answer.body.split('\n', 1)[0]?.slice(0, 300)}`,
    );
    if (!isWorthRetrying(answer)) return undefined;
    return OUTCOME_HEADER in answer.headers ? 'failed' : 'down';
  };
}
