// How the values of settings are spelled. Each parser throws an InputError that names the fix.
import { InputError, messageOf, quote } from '../base/errors.js';
import {
  formatQuantity,
  MAX_INT64,
  Mi,
  ONE,
  parseQuantity,
  type Quantity,
  roundAsStored,
  suggestQuantity,
} from '../kube/quantity.js';
import type { ObjectRef } from '../kube/object-ref.js';

/** A default for the namespaces that match a name or a glob. */
export interface NamespaceLimit {
  readonly pattern: string;
  readonly limit: Quantity;
  readonly request: Quantity | undefined;
}

export interface Lowering {
  readonly from: Quantity;
  readonly to: Quantity;
}

/** An entry of `--acknowledge`: a hold's token, or a lowering. `text` is its one spelling. */
export interface AckEntry {
  readonly text: string;
  readonly lowering?: Lowering;
}

export function parseMemory(text: string): Quantity {
  const value = parseQuantity(text);
  const suggestion = suggestQuantity(text);
  const fix = suggestion === undefined ? 'write it like 32Gi or 512Mi' : `did you mean ${suggestion}?`;
  // Kubernetes reads a bare "Gi" as zero, which here would switch Headroom off.
  if (value === undefined || !/^[+-]?\.?\d/.test(text)) throw new InputError(`not a Kubernetes quantity; ${fix}`);
  if (value < 0n) throw new InputError(`memory cannot be negative; ${fix}`);
  if (value > MAX_INT64) throw new InputError(`more than Kubernetes can count; ${fix}`);
  if (value > 0n && /[mun]$/.test(text) && (value % ONE !== 0n || value < 1024n * ONE)) {
    throw new InputError(
      `that is ${Number(value) / Number(ONE)} bytes, since "${text.slice(-1)}" is a fraction of a byte; ${fix}`,
    );
  }
  if (value > 0n && value < ONE) throw new InputError(`less than a byte; ${fix}`);
  return roundAsStored(value);
}

export function parsePatterns(text: string): string[] {
  const patterns = text
    .split(',')
    .map((pattern) => pattern.trim())
    .filter((pattern) => pattern !== '');
  const bad = patterns.find((pattern) => !/^[a-z0-9*?-]+$/.test(pattern));
  if (bad !== undefined) {
    throw new InputError(
      `${quote(bad)} can match no namespace; use lower-case names, with * and ?, separated by commas`,
    );
  }
  return patterns;
}

function parseEntries<T>(text: string, parse: (entry: string) => T): T[] {
  const entries = text.split(',').map((entry) => entry.trim());
  return entries.filter(Boolean).map((entry) => {
    try {
      return parse(entry);
    } catch (error) {
      throw new InputError(`in the entry ${quote(entry)}, ${messageOf(error)}`);
    }
  });
}

function parseAmount(text: string): Quantity {
  try {
    return parseMemory(text.trim());
  } catch (error) {
    throw new InputError(`${quote(text)}: ${messageOf(error)}`);
  }
}

export function parseNamespaceLimits(text: string): NamespaceLimit[] {
  return parseEntries(text, (entry) => {
    const [, name = '', limitText = '', requestText] = /^([^=]+)=([^=/]+)(?:\/([^=/]+))?$/.exec(entry) ?? [];
    const [pattern] = parsePatterns(name);
    if (pattern === undefined)
      throw new InputError('write NAMESPACE=LIMIT or NAMESPACE=LIMIT/REQUEST, such as rook-ceph=128Gi');
    const limit = parseAmount(limitText);
    if (limit === 0n) throw new InputError('the limit is 0; to leave a namespace alone, use --exclude');
    return { pattern, limit, request: requestText === undefined ? undefined : parseAmount(requestText) };
  });
}

export function formatNamespaceLimit({ pattern, limit, request }: NamespaceLimit): string {
  return `${pattern}=${formatQuantity(limit)}${request === undefined ? '' : `/${formatQuantity(request)}`}`;
}

/** It takes in mistyped amounts such as 32GB, and no UUID. */
const LOOKS_LIKE_AN_AMOUNT = /^[\d.]+ ?[a-zA-Z]{0,3}$/;

/** The entry that lets defaults be given beside a Talos version that would then kill any cgroup. */
export const UNSAFE_TALOS = 'UnsafeTalos';

export function parseAckEntries(text: string): AckEntry[] {
  return parseEntries(text, (entry) => {
    if (entry.trim() === UNSAFE_TALOS) return { text: UNSAFE_TALOS };
    const [, first, second = ''] = /^([^:]+):([^:]+)$/.exec(entry) ?? [];
    if (first === undefined)
      throw new InputError('write the token that "headroom status" shows, or a lowering such as 32Gi:16Gi');
    const to = parseAmount(second);
    if (!LOOKS_LIKE_AN_AMOUNT.test(first.trim())) return { text: `${first.trim()}:${formatQuantity(to)}` };
    const lowering = { from: parseAmount(first), to };
    if (to === 0n || to >= lowering.from)
      throw new InputError('the limit is not lowered; write the old limit, then the lower one. A raise needs no entry');
    return { text: formatLowering(lowering), lowering };
  });
}

export function formatLowering({ from, to }: Lowering): string {
  return `${formatQuantity(from)}:${formatQuantity(to)}`;
}

/** The memory request that one container of a workload is to have at least. */
export interface RequestEntry extends ObjectRef {
  readonly container: string;
  readonly request: Quantity;
}

const REQUEST_ENTRY = /^([a-z0-9-]+)\/([A-Z][A-Za-z0-9]*)\/([a-z0-9.-]+)\/([a-z0-9-]+) *=(.+)$/;

export function parseRequestEntries(text: string): RequestEntry[] {
  const seen = new Set<string>();
  return parseEntries(text, (entry) => {
    const [, namespace = '', kind = '', name = '', container = '', amount] = REQUEST_ENTRY.exec(entry) ?? [];
    if (amount === undefined)
      throw new InputError(
        'write NAMESPACE/KIND/NAME/CONTAINER=REQUEST, such as kube-system/DaemonSet/cilium/agent=480Mi',
      );
    const parsed = { namespace, kind, name, container, request: parseAmount(amount) };
    if (parsed.request < Mi) throw new InputError('the request is less than 1Mi; write it like 480Mi');
    if (seen.has(containerKey(parsed))) throw new InputError('the container is named a second time; keep one entry');
    seen.add(containerKey(parsed));
    return parsed;
  });
}

export function containerKey({ namespace, kind, name, container }: Omit<RequestEntry, 'request'>): string {
  return `${namespace}/${kind}/${name}/${container}`;
}

export function formatRequestEntry(entry: RequestEntry): string {
  return `${containerKey(entry)}=${formatQuantity(entry.request)}`;
}
