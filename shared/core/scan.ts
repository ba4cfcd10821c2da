import * as z from 'zod';
import { type Blocker, BLOCKER_REASONS, blockerKey } from './blockers.js';
import type { Findings } from './evidence.js';
import { SCAN_ANNOTATION, STATUS_LABEL } from './identity.js';
import { parseJson } from './json.js';
import { defaultsOf, type LimitRange } from './limit-range.js';
import { type Namespace, quantitySchema } from './objects.js';
import { formatQuantity } from './quantity.js';
import type { Defaults, Settings } from './settings.js';
import { readAck, readState } from './state.js';

/** The scan annotation: what scan tells apply. */
export interface ScanRecord extends Defaults {
  readonly blockers: readonly Blocker[];
  /** How many blockers are not listed. */
  readonly more: number;
  readonly ack?: string | undefined;
}

const LISTED_BLOCKERS = 5;

const scanSchema: z.ZodType<ScanRecord> = z.object({
  version: z.literal(1),
  limit: quantitySchema,
  request: quantitySchema,
  blockers: z.array(
    z.object({ kind: z.string(), name: z.string(), container: z.string().optional(), reason: z.enum(BLOCKER_REASONS) }),
  ),
  more: z.int().nonnegative().default(0),
  ack: z.string().optional(),
});

/** An unreadable annotation counts as no scan: the next scan writes it anew. */
export function readScan(namespace: Namespace): ScanRecord | undefined {
  const text = namespace.annotations[SCAN_ANNOTATION];
  const parsed = text === undefined ? undefined : parseJson(scanSchema, text);
  return parsed?.ok ? parsed.value : undefined;
}

export function formatScan({ limit, request, blockers, more, ack }: ScanRecord): string {
  return JSON.stringify({
    version: 1,
    limit: formatQuantity(limit),
    request: formatQuantity(request),
    blockers: blockers.map(({ kind, name, container, reason }) => ({ kind, name, container, reason })),
    more: more > 0 ? more : undefined,
    ack,
  });
}

/** In doubt, or under an invalid state, nothing brings our LimitRange up to date, so what it hands out is judged too. */
export function defaultsToJudge(
  namespace: Namespace,
  settings: Settings,
  ours: LimitRange | undefined,
  inDoubt = false,
): Defaults[] {
  const standing = defaultsOf(ours);
  if (standing === undefined || (standing.limit === settings.limit && standing.request === settings.request))
    return [settings];
  return inDoubt || !readState(namespace, settings.identity).ok ? [settings, standing] : [settings];
}

export interface ScanInput {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly findings: Findings;
  /** Whether our LimitRange exists, or may: true when that could not be read. */
  readonly defaultMayStand: boolean;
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
  };
  return previous !== undefined && formatScan(previous) === formatScan(record) ? undefined : record;
}

/** Until apply has acted on a blocker it stays on record: its pod may have vanished only to be created again. */
function wasActedOn(previous: ScanRecord, { namespace, settings, defaultMayStand }: ScanInput): boolean {
  if (defaultMayStand) return false;
  const status = namespace.labels[STATUS_LABEL];
  if (status === 'foreign' || status === 'invalid') return true;
  const state = readState(namespace, settings.identity);
  return state.ok && state.value.hold !== undefined && previous.ack === undefined;
}
