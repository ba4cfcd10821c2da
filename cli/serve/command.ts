import type { Command } from 'commander';
import { FUNCTION_NAMES } from '../../shared/reconcile/function-spec.js';
import { serve, variableOf } from '../../functions/serve.js';
import { ApiError } from '../../shared/cluster/api-error.js';
import { RATIOS } from '../../shared/core/admit/ratio-settings.js';
import { InputError } from '../../shared/core/base/errors.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { addCommonOptions, type CommonFlags, examples, settingFlags } from '../common/options.js';
import { ownSettings, settingsForWriting, withCluster } from '../common/session.js';

const ADMIT_FLAGS: readonly (readonly [flag: string, argument: string, meaning: string])[] = [
  ['tls-cert', 'file', 'the certificate, reloaded when it changes'],
  ['tls-key', 'file', 'its key'],
  [
    'webhook-configuration',
    'name',
    'instead of those: make a certificate, and add it to this MutatingWebhookConfiguration',
  ],
  ['overrides', 'file', "ratios in one of OpenShift's two formats"],
  ...RATIOS.map(({ flag, meaning }) => [flag, 'percent', meaning] as const),
];

export function define(command: Command): void {
  command
    .description('serve the functions over HTTP')
    .option('--function <name>', `only one of ${FUNCTION_NAMES.join(', ')} (HEADROOM_FUNCTION)`)
    .option('--port <port>', 'the port to listen on (PORT, default 8080)')
    .option('--host <address>', 'the address to listen on (HEADROOM_HOST, default all)');
  addCommonOptions(command, ['json']).optionsGroup('For --function admit:');
  for (const [flag, argument, meaning] of ADMIT_FLAGS)
    command.option(`--${flag} <${argument}>`, `${meaning} (${variableOf(flag)})`);
  command
    .addHelpText(
      'after',
      examples({
        'headroom serve --host 127.0.0.1': 'scan, apply and cleanup in one process',
        'headroom serve --function scan --port 8081': 'one function',
        'headroom serve --function admit --tls-cert tls.crt --tls-key tls.key --memory-request-to-limit-percent 50':
          'the webhook',
      }),
    )
    .action((flags: CommonFlags) => start(flags, command));
}

async function start(flags: CommonFlags, command: Command): Promise<void> {
  const values = command.opts<Record<string, string | undefined>>();
  const given = Object.fromEntries(command.options.map((option) => [option.name(), values[option.attributeName()]]));
  const [stray] = ADMIT_FLAGS.find(([flag]) => given[flag] !== undefined) ?? [];
  if (stray !== undefined && (given.function ?? process.env.HEADROOM_FUNCTION)?.trim() !== 'admit') {
    throw new InputError(`--${stray} is for the webhook; add --function admit`);
  }
  let settings: Settings | undefined;
  if (Object.keys(settingFlags(flags)).length > 0) {
    await withCluster(flags, async (cluster) => (settings = (await settingsForWriting(cluster, flags)).own)).catch(
      (error: unknown) => {
        // The API server may come back, and every pass reads the cluster's settings for itself.
        if (!(error instanceof ApiError)) throw error;
      },
    );
  }
  await serve(settings ?? ownSettings(flags), given, process.env);
}
