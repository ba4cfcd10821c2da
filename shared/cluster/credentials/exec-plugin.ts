import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { messageOf } from '../../core/base/errors.js';
import { isRecord, parseJson } from '../../core/base/json.js';
import { optional } from '../../core/kube/objects.js';
import type { ClusterEntry, ExecEntry } from './schema.js';

export interface Plugin {
  readonly exec: ExecEntry;
  readonly folder: string;
  readonly cluster: ClusterEntry;
  readonly ca: string | undefined;
  readonly loginSeconds: number | undefined;
}

export interface PluginCredential {
  /** The settings it was issued under: once the kubeconfig changes them, it is not used again. */
  readonly issuedFor: string;
  readonly expiresAt: number;
  readonly token: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}

const answerSchema = z.object({
  status: z
    .object({
      token: optional(z.string()),
      clientCertificateData: optional(z.string()),
      clientKeyData: optional(z.string()),
      expirationTimestamp: optional(z.string().transform(Date.parse).pipe(z.number('expected a time'))),
    })
    .refine((status) => status.token || status.clientCertificateData, 'neither a token nor a certificate')
    .refine((status) => !status.clientCertificateData === !status.clientKeyData, 'half of a certificate and key pair'),
});

/**
 * Runs the plugin, unless what it gave before still holds. KubeConfig's runner hides the plugin's prompts, gives it
 * no terminal, and keeps no credential that lacks an expiry.
 */
export async function askPlugin(plugin: Plugin, kept?: PluginCredential): Promise<PluginCredential> {
  const issuedFor = JSON.stringify(plugin);
  if (kept?.issuedFor === issuedFor && Date.now() < kept.expiresAt) return kept;
  const { exec, folder } = plugin;
  // A bare name is looked for on PATH.
  const command = basename(exec.command) === exec.command ? exec.command : resolve(folder, exec.command);
  try {
    const answer = parseJson(answerSchema, await run(command, plugin));
    if (!answer.ok) throw new Error(`it printed no ExecCredential (${answer.problem}); check its "args"`);
    const { token, clientCertificateData, clientKeyData, expirationTimestamp = Infinity } = answer.value.status;
    return { issuedFor, expiresAt: expirationTimestamp, token, cert: clientCertificateData, key: clientKeyData };
  } catch (cause) {
    const isMissing = isRecord(cause) && cause.code === 'ENOENT';
    const hint = exec.installHint ? `\n\n${exec.installHint}` : '';
    const fault = isMissing ? `was not found; install it, or fix "command"${hint}` : `failed: ${messageOf(cause)}`;
    throw new Error(`the exec plugin ${command} ${fault}`, { cause });
  }
}

async function run(command: string, plugin: Plugin): Promise<string> {
  const {
    args,
    env,
    interactiveMode,
    provideClusterInfo,
    apiVersion = 'client.authentication.k8s.io/v1',
  } = plugin.exec;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error('its "interactiveMode" is Always, but stdin is not a terminal; run this from one');
  const spec = { interactive, cluster: provideClusterInfo ? clusterInfo(plugin) : undefined };
  const signal = plugin.loginSeconds ? AbortSignal.timeout(plugin.loginSeconds * 1000) : undefined;
  const child = spawn(command, args, {
    signal,
    env: {
      ...process.env,
      ...Object.fromEntries(env.map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((cause: unknown) => {
    // Neither the plugin nor a child of it, such as a browser, is to keep this process alive.
    child.stdout.destroy();
    child.unref();
    throw signal?.aborted
      ? new Error(`it took more than ${plugin.loginSeconds} s; log in to that cluster first`)
      : cause;
  });
  if (child.exitCode === 0) return output;
  throw new Error(
    `it ended with ${child.signalCode ?? `exit code ${child.exitCode}`}; see its own output, or log in again`,
  );
}

function clusterInfo({ cluster, ca }: Plugin): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'],
    config: cluster.extensions.find((each) => each?.name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
