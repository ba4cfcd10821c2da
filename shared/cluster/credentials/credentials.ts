import { readFileSync } from 'node:fs';
import { validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { InputError, messageOf } from '../../core/base/errors.js';
import { type CreateAgent, loadAgentFactory } from './agents.js';
import type { PluginCredential } from './exec-plugin.js';
import type { KubeContext } from './read-context.js';
import type { UserEntry } from './schema.js';

export interface Credentials extends Pick<KubeContext, 'name' | 'server'> {
  /** TLS settings and headers. They go with each request, so that an agent outlives a change of certificate. */
  readonly options: RequestOptions;
  readonly disableCompression: boolean;
  readonly createAgent: CreateAgent;
  readonly fromPlugin?: PluginCredential | undefined;
}

interface Identity {
  readonly authorization?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly fromPlugin?: PluginCredential;
}

/** `kept` is what a plugin gave last time, and is used again for as long as it holds. */
export async function loadCredentials(context: KubeContext, kept?: PluginCredential): Promise<Credentials> {
  const { where, name, server, cluster, user } = context;
  try {
    const createAgent = await loadAgentFactory(server, cluster);
    const ca = readPem(cluster.folder, cluster['certificate-authority'], cluster['certificate-authority-data']);
    const { authorization, cert, key, fromPlugin } = await identify(context, ca, kept);
    if (cert) checkKeyPair(cert, key);
    const options = {
      ca,
      cert,
      key,
      // Go trusts every certificate it is given; OpenSSL would go on to look for a self-signed root.
      allowPartialTrustChain: ca !== undefined,
      servername: cluster['tls-server-name'],
      ...(cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
      headers: encodeHeaders({ authorization, ...impersonationHeaders(user) }),
    };
    return {
      name,
      server,
      options,
      disableCompression: cluster['disable-compression'] ?? false,
      createAgent,
      fromPlugin,
    };
  } catch (error) {
    throw new InputError(`the credentials of ${where} cannot be loaded: ${messageOf(error).trim()}`);
  }
}

async function identify({ cluster, user }: KubeContext, ca?: string, kept?: PluginCredential): Promise<Identity> {
  const cert = readPem(user.folder, user['client-certificate'], user['client-certificate-data']);
  const key = readPem(user.folder, user['client-key'], user['client-key-data']);
  const tokenFile = user.tokenFile ?? user['token-file'];
  const token = tokenFile ? readFileSync(resolve(user.folder, tokenFile), 'utf8') : user.token;
  if (token) return { cert, key, authorization: bearer(token) };
  if (user['auth-provider']) return { cert, key, authorization: await askProvider(user['auth-provider']) };
  if (user.username) {
    const pair = Buffer.from(`${user.username}:${user.password ?? ''}`);
    return { cert, key, authorization: `Basic ${pair.toString('base64')}` };
  }
  // As in kubectl, a plugin runs only for a user who has nothing else.
  if (cert || !user.exec) return { cert, key };
  const { askPlugin } = await import('./exec-plugin.js');
  const fromPlugin = await askPlugin({ exec: user.exec, folder: user.folder, cluster, ca }, kept);
  return { ...fromPlugin, authorization: fromPlugin.token && bearer(fromPlugin.token), fromPlugin };
}

/** The only use of the Kubernetes client, which knows the `oidc`, `gcp` and `azure` providers. */
async function askProvider(given: NonNullable<UserEntry['auth-provider']>): Promise<string | undefined> {
  // A refresh token may be good for one use, and to spend it here would log kubectl out.
  const authProvider = { ...given, config: given.config && { ...given.config, 'refresh-token': undefined } };
  // The package's index would load every generated model, which doubles the start-up time.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: 'unused', server: '', skipTLSVerify: false }, { name: 'user', authProvider });
  const headers: Record<string, string> = {};
  await config.applyToHTTPSOptions({ headers });
  if (given.name === 'oidc' && headers.Authorization === undefined)
    throw new Error('its OIDC token is missing or has expired; run "kubectl version", which renews it');
  return headers.Authorization?.trim();
}

function bearer(token: string): string {
  return `Bearer ${token.trim()}`;
}

function readPem(folder: string, file?: string, base64?: string): string | undefined {
  return file ? readFileSync(resolve(folder, file), 'utf8') : base64 && Buffer.from(base64, 'base64').toString();
}

/** Otherwise the fault would show only when connecting, as if it were the server's. */
function checkKeyPair(cert: string, key?: string): void {
  if (!key) throw new Error('the client certificate has no key; give both');
  try {
    createSecureContext({ cert, key });
  } catch (cause) {
    throw new Error(`the client certificate and key are not a PEM pair (${messageOf(cause)}); replace them`, { cause });
  }
}

type Headers = Record<string, string | string[] | undefined>;

function impersonationHeaders(user: UserEntry): Headers {
  const details: Headers = { 'impersonate-uid': user['as-uid'], 'impersonate-group': user['as-groups'] };
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    // A key such as example.com/team is no header name until it is escaped.
    const escaped = encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
    details[`impersonate-extra-${escaped}`] = values;
  }
  if (!user.as && Object.values(details).some((value) => value?.length))
    throw new Error('"as-groups", "as-uid" and "as-user-extra" need a user to impersonate; set "as"');
  return { 'impersonate-user': user.as, ...details };
}

/** Node sends a list as repeated headers, and each character as one byte, where the server expects UTF-8. */
function encodeHeaders(headers: Headers): Record<string, string[]> {
  const encoded: Record<string, string[]> = {};
  for (const [name, values = []] of Object.entries(headers)) {
    for (const value of [values].flat().map((each) => Buffer.from(each).toString('latin1'))) {
      validateHeaderValue(name, value);
      (encoded[name] ??= []).push(value);
    }
  }
  return encoded;
}
