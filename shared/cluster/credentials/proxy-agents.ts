import type { Agent, AgentOptions, ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { messageOf } from '../../core/base/errors.js';
import { hostOf } from './choose-proxy.js';

const TUNNEL_DEADLINE_MS = 30_000;

/** As in Go, a plain request is handed to an HTTP proxy whole, and anything else is tunnelled. */
export function createProxyAgent(proxy: URL, server: URL, tlsName: string | undefined, options: AgentOptions): Agent {
  const isSocks = proxy.protocol.startsWith('socks');
  if (!isSocks && server.protocol === 'http:') return new HttpProxyAgent(proxy, options);
  const agent = isSocks
    ? // Go leaves it to the proxy to look up the server's name, which this library calls socks5h.
      new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), options)
    : new TunnelAgent(proxy, options);
  const serverName = tlsName ?? hostOf(server);
  // For a server named by its address, the libraries would check the certificate against the proxy's name.
  agent.options.checkServerIdentity = (_, certificate: PeerCertificate) => checkServerIdentity(serverName, certificate);
  return agent;
}

/** The library waits for a silent proxy for ever, and passes off a proxy's refusal as the server's answer. */
class TunnelAgent extends HttpsProxyAgent<string> {
  override async connect(
    request: ClientRequest,
    options: Parameters<HttpsProxyAgent<string>['connect']>[1],
  ): Promise<Socket> {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), TUNNEL_DEADLINE_MS);
    this.connectOpts.signal = silence.signal;
    let status = 0;
    request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (status = statusCode));
    try {
      const socket = await super.connect(request, options);
      if (status !== 200) throw new Error(`it answered ${status}`);
      return socket;
    } catch (cause) {
      const reason = silence.signal.aborted ? 'it timed out' : messageOf(cause);
      throw new Error(`the proxy ${this.proxy.origin} opened no tunnel: ${reason}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}
