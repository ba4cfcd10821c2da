import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
// The package's index would load every generated model, which doubles the start-up time.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { newClusters, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import * as z from 'zod';
import type { KubeContext } from './read-context.js';

const pem = z.coerce.string().optional();
/** KubeConfig keeps the white space around a token, such as a file's last newline. */
const bearer = z.string().transform((header) => header.trim().replace(/^Bearer\s+/, 'Bearer '));
/** Leaves out KubeConfig's agent, which keeps no connection alive. */
const loginSchema = z.object({
  ca: pem,
  cert: pem,
  key: pem,
  servername: z.string().optional(),
  rejectUnauthorized: z.boolean().optional(),
  auth: z.string().optional(),
  headers: z.object({ Authorization: bearer.optional() }),
});

export type Login = z.infer<typeof loginSchema>;

/** A new KubeConfig each time, since one that is kept would answer a 401 with the token it has cached. */
export async function logIn({ cluster, user }: KubeContext): Promise<Login> {
  const name = 'chosen';
  const config = new KubeConfig();
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ name, cluster: name, user: name }],
    clusters: newClusters([{ name, cluster: { ...cluster, 'proxy-url': undefined } }]),
    users: [],
  });
  // The cluster and the user may come from files in different folders.
  config.makePathsAbsolute(cluster.folder);
  config.users = newUsers([{ name, user: { ...user, ...tokenSource(user), exec: undefined } }]);
  config.makePathsAbsolute(user.folder);
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const login = loginSchema.parse(options);
  if (user['auth-provider']?.name === 'oidc' && !login.headers.Authorization)
    throw new Error('its OIDC token is missing or has expired; run "kubectl version", which renews it');
  return login;
}

/** KubeConfig knows `tokenFile` only as a provider, and would run a provider even for a user who has a token. */
function tokenSource({ folder, token, 'auth-provider': provider, ...user }: KubeContext['user']): object {
  const file = user.tokenFile ?? user['token-file'];
  if (file) {
    const config = { tokenFile: resolve(folder, file) };
    return { token: undefined, 'token-file': undefined, 'auth-provider': { config } };
  }
  if (token || !provider) return { token, 'auth-provider': undefined };
  // A refresh token may be good for one use, and to spend it here would log kubectl out.
  return { 'auth-provider': { ...provider, config: { ...provider.config, 'refresh-token': undefined } } };
}
