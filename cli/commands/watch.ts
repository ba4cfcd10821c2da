import { createServer } from 'node:http';
import type { Command } from 'commander';
import { createHandler, parseFunctionName } from '../../functions/registry.js';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { InputError } from '../../shared/core/errors.js';
import { createReceiver, type Receiver } from '../../shared/runtime/answer.js';
import { createContext } from '../../shared/runtime/context.js';
import { deliver, sinkReceiver, wasAccepted } from '../../shared/runtime/deliver.js';
import { MAIN_KINDS, runEventSource } from '../../shared/runtime/event-source.js';
import { createApp } from '../../shared/runtime/http-app.js';
import { createJsonLog } from '../../shared/runtime/json-log.js';
import { listen, parsePort, terminationSignal } from '../../shared/runtime/lifecycle.js';
import { Metrics } from '../../shared/runtime/metrics.js';
import { fixedSettings, type SettingsSource } from '../../shared/runtime/settings-source.js';
import type { WireEvent } from '../../shared/runtime/wire.js';
import { addCommonOptions, type CommonFlags, examples, parseSeconds } from '../options.js';
import { openRecorder } from '../recording.js';
import { ownSettings, settingsForWriting, withCluster } from '../session.js';

interface Flags extends CommonFlags {
  readonly function?: string;
  readonly sink?: string;
  readonly record?: string;
  readonly resync: number;
  readonly port?: string;
  readonly host?: string;
}

export function define(command: Command): void {
  command
    .description('run without Knative: turn watches into events for the functions')
    .option('--function <name>', 'only one of scan, apply, cleanup, reserve (HEADROOM_FUNCTION)')
    .option('--sink <url>', 'send the events there, not to functions in this process')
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
      const sink = flags.sink === undefined ? undefined : sinkReceiver(flags.sink);
      return withCluster(flags, (cluster) => watch(cluster, flags, metrics, sink), { observe: metrics.countRequest });
    });
}

async function watch(cluster: ApiCluster, flags: Flags, metrics: Metrics, sink: Receiver | undefined): Promise<void> {
  const address =
    flags.port === undefined
      ? undefined
      : { port: parsePort(flags.port), host: (flags.host ?? process.env.HEADROOM_HOST) || undefined };
  const name = parseFunctionName(flags.function ?? process.env.HEADROOM_FUNCTION);
  if (name === 'admit') throw new InputError('admit takes no events; run "headroom serve --function admit"');
  const settings = name === 'reserve' ? fixedSettings(ownSettings(flags)) : await settingsForWriting(cluster, flags);
  const log = createJsonLog();
  const record = flags.record === undefined ? undefined : openRecorder(flags.record, log);
  const receive = sink ?? createReceiver(createHandler(createContext(cluster, settings, log), name), log, metrics);
  const signal = terminationSignal();
  let isReady = false;
  const probes =
    address && (await listen(createServer(createApp({ log, metrics, isReady: () => isReady })), address, log));

  const send = async (event: WireEvent): Promise<void> => {
    record?.(event);
    const answer = await deliver(receive, event, signal);
    if (wasAccepted(answer)) return;
    const { 'ce-type': type, 'ce-subject': subject } = event.headers;
    log.error(
      { type, subject, status: answer.status },
      `the event is left to the next resync: ${answer.body.split('\n', 1)[0]?.slice(0, 300)}`,
    );
  };
  await runEventSource(
    {
      cluster,
      log,
      send,
      apiServer: await cluster.connect(),
      resyncSeconds: flags.resync,
      kinds: () => (name === 'reserve' ? Promise.resolve(['HelmRelease']) : mainKinds(settings)),
      onReady() {
        isReady = true;
        log.info({}, 'watching');
      },
    },
    signal,
  );
  await probes?.drain();
}

async function mainKinds(settings: SettingsSource): Promise<readonly Kind[]> {
  const { helmReleaseSelector } = await settings.read().catch(() => settings.last);
  return helmReleaseSelector === undefined ? MAIN_KINDS : [...MAIN_KINDS, 'HelmRelease'];
}
