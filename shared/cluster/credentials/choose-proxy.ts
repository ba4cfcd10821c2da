import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { InputError } from '../../core/base/errors.js';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The proxy for a server, by the rules of Go's net/http. The kubeconfig's `proxy-url` knows no exceptions. */
export function chooseProxy(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, '"proxy-url"');
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const [variable, defaultPort] = server.protocol === 'https:' ? ['HTTPS_PROXY', '443'] : ['HTTP_PROXY', '80'];
  const host = hostOf(server);
  if (read(variable) === '' || host === 'localhost') return undefined;
  const exceptions = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')];
  if (exceptions.some((each) => covers(each.trim(), host, server.port || defaultPort))) return undefined;
  return parseProxy(read(variable), variable);
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function parseProxy(text: string, setting: string): URL {
  const url = text.includes('://') ? text : `http://${text}`;
  if (/^(https?|socks(4a?|5h?)?):/i.test(url) && URL.canParse(url)) return new URL(url);
  // The value is not quoted, since it may hold a password.
  throw new InputError(`${setting} is not an http, https or socks5 URL; write it like http://proxy.example:3128`);
}

/** Whether one entry of NO_PROXY applies. A malformed one applies to nothing. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInNetwork(host, network, Number(bits));
  const [, name = entry, onlyPort] = /^\[(.+)\]:(\d*)$/.exec(entry) ?? /^([^:]+):(\d*)$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== port) return false;
  if (isIP(host)) return isInNetwork(host, name);
  const domain = domainToASCII(name.replace(/^\*?\./, ''));
  return domain !== '' && (host.endsWith(`.${domain}`) || (host === domain && !/^\*?\./.test(name)));
}

function isInNetwork(host: string, network: string, bits?: number): boolean {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
  const width = isIP(network) === 4 ? 32 : 128;
  // BlockList would find every IPv4 address in ::/0, and Go does not.
  if (!isIP(network) || isIP(network) !== isIP(host) || (bits ?? 0) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family(network));
  return list.check(host, family(host));
}
