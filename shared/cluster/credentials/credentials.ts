import http, { validateHeaderValue } from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import { InputError, messageOf } from '../../core/base/errors.js';
import { chooseProxy } from './choose-proxy.js';
import type { PluginCredential } from './exec-plugin.js';
import { type Login, logIn } from './log-in.js';
import type { KubeContext } from './read-context.js';
import type { UserEntry } from './schema.js';

export interface Credentials extends Pick<KubeContext, 'name' | 'server'> {
  /** TLS settings and headers. They go with each request, so that an agent outlives a change of certificate. */
  readonly options: https.RequestOptions;
  readonly disableCompression: boolean;
  readonly createAgent: (options: http.AgentOptions) => http.Agent;
  readonly fromPlugin?: PluginCredential | undefined;
}

/** `kept` is what a plugin gave last time, and is used again for as long as it holds. */
export async function loadCredentials(context: KubeContext, kept?: PluginCredential): Promise<Credentials> {
  const { where, name, server, cluster, user } = context;
  try {
    const createAgent = await loadAgentFactory(context);
    const { headers, fromPlugin, ...login } = await identify(context, kept);
    if (login.cert) checkKeyPair(login.cert, login.key);
    const options = {
      ...login,
      // Go trusts every certificate it is given; OpenSSL would go on to look for a self-signed root.
      allowPartialTrustChain: login.ca !== undefined,
      headers: encodeHeaders({ authorization: headers.Authorization, ...impersonationHeaders(user) }),
    };
    const disableCompression = cluster['disable-compression'] ?? false;
    return { name, server, options, disableCompression, createAgent, fromPlugin };
  } catch (error) {
    throw new InputError(`the credentials of ${where} cannot be loaded: ${messageOf(error).trim()}`);
  }
}

type Identity = Login & Pick<Credentials, 'fromPlugin'>;

async function identify(context: KubeContext, kept?: PluginCredential): Promise<Identity> {
  const { server, cluster, user, loginSeconds } = context;
  // As in kubectl, nothing secret is sent unencrypted, and a plugin runs only for a user who has nothing else.
  if (server.protocol === 'http:') return { headers: {} };
  const login = await logIn(context);
  if (!user.exec || login.cert || login.auth || login.headers.Authorization) return login;
  const { askPlugin } = await import('./exec-plugin.js');
  const fromPlugin = await askPlugin(
    { exec: user.exec, folder: user.folder, cluster, ca: login.ca, loginSeconds },
    kept,
  );
  const { cert, key, token } = fromPlugin;
  return { ...login, cert, key, headers: { Authorization: token && `Bearer ${token.trim()}` }, fromPlugin };
}

/** The proxy libraries are loaded only where there is a proxy. */
async function loadAgentFactory({ server, cluster }: KubeContext): Promise<Credentials['createAgent']> {
  const proxy = chooseProxy(server, cluster['proxy-url'], process.env);
  if (!proxy) return (options) => new (server.protocol === 'http:' ? http : https).Agent(options);
  const { createProxyAgent } = await import('./proxy-agents.js');
  return (options) => createProxyAgent(proxy, server, cluster['tls-server-name'], options);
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

/** KubeConfig knows only `as`. */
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
