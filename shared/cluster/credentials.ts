import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
// The package's index would load every generated model, which doubles the start-up time.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import * as z from 'zod';
import { InputError, messageOf, quote } from '../core/errors.js';
import { listOf, optional } from '../core/objects.js';
import { decodeText } from '../core/text.js';
import type { KubeconfigSource } from './kubeconfig.js';

export interface Credentials {
  readonly server: URL;
  /** TLS settings and headers. It has an agent only where a proxy needs one. */
  readonly options: RequestOptions;
}

/** The only use of the Kubernetes client: its typed calls drop a LimitRange's `default` and reuse no connection. */
export async function loadCredentials({ files, context }: KubeconfigSource): Promise<Credentials> {
  const config = new KubeConfig();
  if (files.length === 0) config.loadFromCluster();
  else config.loadFromOptions(merge(await Promise.all(files.map(loadFile))));
  const where = files.length === 0 ? "the pod's service account" : `the kubeconfig ${files.join(', ')}`;

  const name = context ?? config.currentContext;
  const chosen = config.getContextObject(name);
  if (!chosen) {
    const known = config.contexts.map((each) => each.name).join(', ') || 'none';
    throw new InputError(
      `${where} has no ${name ? `context ${quote(name)}` : 'current context'}; pass --context (it has: ${known})`,
    );
  }
  const cluster = config.getCluster(chosen.cluster);
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new InputError(`${where} gives no server URL for the cluster ${quote(chosen.cluster)}; set its "server"`);
  }
  const server = new URL(cluster.server);
  // The client refuses plain HTTP, as `kubectl proxy` serves it, and skips the CA when there is no user.
  config.loadFromClusterAndUser(
    { ...cluster, skipTLSVerify: cluster.skipTLSVerify || server.protocol === 'http:' },
    config.getUser(chosen.user) ?? { name: 'anonymous' },
  );
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    throw new InputError(`the credentials of ${where} cannot be loaded: ${messageOf(error).trim()}`);
  }
  const headers = Object.entries(options.headers ?? {}).map(([key, value]) => [key, String(value).trim()] as const);
  return {
    server,
    options: { ...options, headers: Object.fromEntries(headers), agent: cluster.proxyUrl ? options.agent : undefined },
  };
}

async function loadFile(file: string): Promise<KubeConfig> {
  const config = new KubeConfig();
  try {
    const text = decodeText(readFileSync(file));
    if (text.trim() === '') return config;
    config.loadFromString(text);
    config.makePathsAbsolute(dirname(file));
    if (text.includes('tokenFile')) config.users = await withTokenFiles(config.users, text, dirname(file));
  } catch (error) {
    // Only the first line: the parser goes on to quote the file, secrets and all.
    throw new InputError(`the kubeconfig ${file} cannot be read: ${messageOf(error).split('\n')[0]}`);
  }
  return config;
}

const tokenFilesSchema = z.object({
  users: listOf(z.object({ name: z.string(), user: optional(z.object({ tokenFile: optional(z.string()) })) })),
});

/** The client does not know kubectl's `tokenFile`, but has a provider that does the same. */
async function withTokenFiles(users: readonly User[], text: string, folder: string): Promise<User[]> {
  const { parseDocuments } = await import('../files/read-files.js');
  const entries = tokenFilesSchema.parse(parseDocuments(text, folder).documents[0]?.value).users;
  return users.map((user) => {
    const tokenFile = entries.find(({ name }) => name === user.name)?.user?.tokenFile;
    if (!tokenFile) return user;
    return {
      ...user,
      token: undefined,
      authProvider: { name: 'tokenFile', config: { tokenFile: resolve(folder, tokenFile) } },
    };
  });
}

/** As in kubectl, the first file to name something wins; the client looks names up in order. */
function merge(configs: readonly KubeConfig[]): Parameters<KubeConfig['loadFromOptions']>[0] {
  return {
    clusters: configs.flatMap((config) => config.clusters),
    users: configs.flatMap((config) => config.users),
    contexts: configs.flatMap((config) => config.contexts),
    currentContext: configs.find((config) => config.currentContext)?.currentContext ?? '',
  };
}
