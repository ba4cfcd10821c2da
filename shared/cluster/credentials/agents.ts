import http from 'node:http';
import https from 'node:https';
import { chooseProxy, hostOf } from './choose-proxy.js';
import type { ClusterEntry } from './schema.js';

export type CreateAgent = (options: http.AgentOptions) => http.Agent;

/** The proxy libraries are loaded only where there is a proxy. */
export async function loadAgentFactory(server: URL, cluster: ClusterEntry): Promise<CreateAgent> {
  const proxy = chooseProxy(server, cluster['proxy-url'], process.env);
  if (!proxy) return (options) => new (server.protocol === 'http:' ? http : https).Agent(options);
  const { createProxyAgent } = await import('./proxy-agents.js');
  const serverName = cluster['tls-server-name'] ?? hostOf(server);
  return (options) => createProxyAgent(proxy, server, serverName, options);
}
