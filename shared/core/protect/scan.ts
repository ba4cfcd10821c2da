import * as z from 'zod';
import type { LimitRange } from '../kube/limit-range.js';
import { entryFor } from './ack-entry.js';
import { type Blocker, BLOCKER_REASONS, blockerKey, plainBlocker } from './blockers.js';
import type { Findings } from './evidence.js';
import { SCAN_ANNOTATION, statusOf } from '../identity.js';
import { parseJson } from '../json.js';
import { type Namespace, quantitySchema } from '../kube/objects.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Defaults, Settings } from '../settings.js';
import { readAck, readState } from './state.js';

/** The scan annotation: what scan tells apply. */
export interface ScanRecord extends Defaults {
  readonly blockers: readonly Blocker[];
  /** How many blockers are not listed. */
  readonly more: number;
  readonly ack?: string | undefined;
  /** The entry of `--acknowledge` that applied when the scan began. */
  readonly entry?: string | undefined;
}

const LISTED_BLOCKERS = 5;

const scanSchema: z.ZodType<ScanRecord> = z.object({
  version: z.literal(1),
  limit: quantitySchema,
  request: quantitySchema,
  blockers: z.array(
    z.object({
      kind: z.string(),
      name: z.string(),
      container: z.string().optional(),
      reason: z.enum(BLOCKER_REASONS),
      figures: z.string().optional(),
      owner: z.string().optional(),
      path: z.string().optional(),
    }),
  ),
  more: z.int().nonnegative().default(0),
  ack: z.string().optional(),
  entry: z.string().optional(),
});

/** An unreadable annotation counts as no scan: the next scan writes it anew. */
export function readScan(namespace: Namespace): ScanRecord | undefined {
  const text = namespace.annotations[SCAN_ANNOTATION];
  const parsed = text === undefined ? undefined : parseJson(scanSchema, text);
  return parsed?.ok ? parsed.value : undefined;
}

export function formatScan({ limit, request, blockers, more, ack, entry }: ScanRecord): string {
  return JSON.stringify({
    version: 1,
    limit: formatQuantity(limit),
    request: formatQuantity(request),
    blockers: blockers.map(plainBlocker),
    more: more > 0 ? more : undefined,
    ack,
    entry,
  });
}

export interface ScanInput {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly findings: Findings;
  /** Whether our LimitRange exists, or may: true when that could not be read. */
  readonly defaultMayStand: boolean;
  readonly ours?: LimitRange | undefined;
}

/** The record to write; undefined when the Namespace has it already, or a partial scan found nothing. */
export function decideScan(input: ScanInput): ScanRecord | undefined {
  const { namespace, settings, findings } = input;
  const previous = readScan(namespace);
  const kept = previous !== undefined && !wasActedOn(previous, input) ? previous : undefined;
  const found = new Set(findings.blockers.map(blockerKey));
  const all = [...findings.blockers, ...(kept?.blockers.filter((blocker) => !found.has(blockerKey(blocker))) ?? [])];
  if (findings.gaps.length > 0 && all.length === 0) return undefined;

  const blockers = all.slice(0, LISTED_BLOCKERS);
  const total = Math.max(all.length, kept?.blockers.length ? kept.blockers.length + kept.more : 0);
  const record = {
    limit: settings.limit,
    request: settings.request,
    blockers,
    more: total - blockers.length,
    ack: readAck(namespace, settings.identity),
    entry: entryFor(namespace, settings, input.ours)?.text ?? spentEntry(previous, settings),
  };
  return previous !== undefined && saysTheSame(previous, record) ? undefined : record;
}

/** An entry that has done its work stays on record while it is in the settings, which saves a write. */
function spentEntry(previous: ScanRecord | undefined, settings: Settings): string | undefined {
  const isListed = isScanFor(previous, settings) && settings.acknowledge?.some(({ text }) => text === previous.entry);
  return isListed ? previous.entry : undefined;
}

/** A figure that moves is no news, or every measurement would be a write. */
function saysTheSame(previous: ScanRecord, record: ScanRecord): boolean {
  const text = ({ blockers, ...rest }: ScanRecord): string =>
    formatScan({
      ...rest,
      blockers: blockers.map((blocker) => ({ ...blocker, figures: undefined, owner: undefined, path: undefined })),
    });
  return text(previous) === text(record);
}

/** Whether the record was made for these defaults. */
export function isScanFor(record: ScanRecord | undefined, { limit, request }: Defaults): record is ScanRecord {
  return record?.limit === limit && record.request === request;
}

/** After a partial scan an earlier clean one must go, or an apply in another process would create the default on it. */
export function mustForgetScan({ namespace, findings, defaultMayStand }: ScanInput): boolean {
  const mayBeCreated = !defaultMayStand && (statusOf(namespace) ?? 'pending') === 'pending';
  return mayBeCreated && findings.gaps.length > 0 && readScan(namespace)?.blockers.length === 0;
}

/** Until apply has acted on a blocker it stays on record: its pod may have vanished only to be created again. */
function wasActedOn(previous: ScanRecord, { namespace, settings, defaultMayStand }: ScanInput): boolean {
  if (defaultMayStand) return false;
  const status = statusOf(namespace);
  if (status === 'foreign' || status === 'invalid' || status === 'observed') return true;
  const state = readState(namespace, settings.identity);
  return state.ok && state.value.hold !== undefined && previous.ack === undefined;
}
