import type { Command } from 'commander';
import { createHandler } from '../../functions/registry.js';
import { readText } from '../../shared/files/read-files.js';
import { createMessageHandler } from '../../shared/server/handler.js';
import type { MessageHandler } from '../../shared/server/message.js';
import { createContext } from '../../shared/reconcile/context.js';
import { deliver, sinkHandler, wasAccepted } from '../../shared/server/deliver.js';
import { addCommonOptions, type CommonFlags, examples } from '../common/options.js';
import { reportFailures } from '../output/outcome.js';
import { withProgress } from '../output/progress.js';
import { print, printJson } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import { parseRecording, type RecordedEvent } from '../common/recording.js';
import { settingsForWriting, withCluster } from '../common/session.js';

interface Flags extends CommonFlags {
  readonly sink?: string;
}

export function define(command: Command): void {
  command
    .description('send a recording of events to the functions')
    .argument('<file>', 'JSON Lines of {"headers","body"} or of structured CloudEvents; - for stdin')
    .option('--sink <url>', 'send the events there, not to functions in this process');
  addCommonOptions(command)
    .addHelpText(
      'after',
      examples({
        'headroom replay events.jsonl': 'run the functions here, on the current cluster',
        'headroom replay events.jsonl --sink http://localhost:8080': 'post to "headroom serve"',
      }),
    )
    .action((file: string, flags: Flags) => replay(file, flags));
}

async function replay(file: string, flags: Flags): Promise<void> {
  const events = parseRecording(await readText(file), file);
  if (flags.sink !== undefined) return sendAll(events, sinkHandler(flags.sink), flags);
  await withCluster(flags, async (cluster, log) => {
    const context = createContext(cluster, await settingsForWriting(cluster, flags), log);
    await sendAll(events, createMessageHandler(await createHandler(context), log), flags);
  });
}

async function sendAll(events: readonly RecordedEvent[], receive: MessageHandler, flags: Flags): Promise<void> {
  const answers: Record<number, number> = {};
  const failures: { line: number; status: number; message: string }[] = [];
  let sent = 0;
  await withProgress('Replaying', 'events', async (progress) => {
    for (const { line, event } of events) {
      const answer = await deliver(receive, event);
      const { status } = answer;
      if (!wasAccepted(answer)) failures.push({ line, status, message: answer.body.trim().slice(0, 500) });
      if (status === 0) break;
      answers[status] = (answers[status] ?? 0) + 1;
      progress(++sent, events.length);
    }
  });
  reportFailures(
    failures.map(({ line, status, message }) => ({
      message: `line ${line}${status === 0 ? '' : ` was answered ${status}`}: ${message}`,
    })),
  );
  if (flags.output === 'json') return printJson({ events: events.length, sent, answers, failures });
  const tally = Object.entries(answers).map(([status, amount]) => `${amount} answered ${status}`);
  print(`Sent ${sent} of ${count(events.length, 'event')}${tally.length > 0 ? `: ${tally.join(', ')}` : ''}.`);
}
