import type { Command } from 'commander';
import { FUNCTION_NAMES } from '../../functions/registry.js';
import { serve, type ServeFlags } from '../../functions/serve.js';
import { ApiError } from '../../shared/cluster/api-error.js';
import { addCommonOptions, type CommonFlags, examples, settingFlags } from '../options.js';
import { ownSettings, settingsForWriting, withCluster } from '../session.js';

type Flags = CommonFlags & ServeFlags;

export function define(command: Command): void {
  command
    .description('serve the functions over HTTP')
    .option('--function <name>', `only one of ${FUNCTION_NAMES.join(', ')} (HEADROOM_FUNCTION)`)
    .option('--port <port>', 'the port to listen on (PORT, default 8080)')
    .option('--host <address>', 'the address to listen on (HEADROOM_HOST, default all)');
  addCommonOptions(command, ['json'])
    .addHelpText(
      'after',
      examples({
        'headroom serve --host 127.0.0.1': 'scan, apply and cleanup in one process',
        'headroom serve --function scan --port 8081': 'one function',
      }),
    )
    .action((flags: Flags) => start(flags));
}

async function start(flags: Flags): Promise<void> {
  if (Object.keys(settingFlags(flags)).length > 0) {
    await withCluster(flags, (cluster) => settingsForWriting(cluster, flags)).catch((error: unknown) => {
      // The API server may come back, and every pass reads the cluster's settings for itself.
      if (!(error instanceof ApiError)) throw error;
    });
  }
  await serve(ownSettings(flags), flags, process.env);
}
