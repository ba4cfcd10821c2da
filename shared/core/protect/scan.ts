import * as z from 'zod';
import type { LimitRange } from '../kube/limit-range.js';
import { entryFor } from './ack-entry.js';
import { type Blocked, blockedAmong, outlastsItsSign } from './blocked.js';
import { type Blocker, BLOCKER_REASONS, blockerKey, harmsPerPod, plainBlocker } from './blockers.js';
import type { Findings } from './evidence.js';
import { SCAN_ANNOTATION, statusOf } from '../kube/identity.js';
import { parseJson } from '../base/json.js';
import { type Namespace, quantitySchema } from '../kube/objects.js';
import { isSame } from '../kube/owners.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Settings } from '../settings/settings.js';
import type { Defaults } from '../kube/defaults.js';
import { readAck, readState } from './state.js';

/** The scan annotation: what scan tells apply and admit. */
export interface ScanRecord extends Defaults {
  readonly blockers: readonly Blocker[];
  /** How many blockers are not listed. */
  readonly more: number;
  /** Absent where there is none. Read it through `blockedIn`. */
  readonly blocked?: readonly Blocked[] | undefined;
  /** As in `Findings`. admit does not apply these. */
  readonly autoscaled?: readonly string[] | undefined;
  /** What another webhook or policy gave a pod without memory settings. */
  readonly mutation?: string | undefined;
  /** The nodes' Talos versions that keep a first default away. */
  readonly unsafeTalos?: string | undefined;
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
  blocked: z.array(z.object({ kind: z.string(), name: z.string(), reason: z.enum(BLOCKER_REASONS) })).optional(),
  autoscaled: z.array(z.string()).optional(),
  mutation: z.string().optional(),
  unsafeTalos: z.string().optional(),
  ack: z.string().optional(),
  entry: z.string().optional(),
});

/** An unreadable annotation counts as no scan: the next scan writes it anew. */
export function readScan(namespace: Namespace): ScanRecord | undefined {
  const text = namespace.annotations[SCAN_ANNOTATION];
  const parsed = text === undefined ? undefined : parseJson(scanSchema, text);
  return parsed?.ok ? parsed.value : undefined;
}

/** A record without the list is of a release that wrote none, and its first few blockers are all that is known. */
export function blockedIn(scan: ScanRecord | undefined, namespace: string): readonly Blocked[] {
  if (scan === undefined || scan.blocked !== undefined) return scan?.blocked ?? [];
  const last = scan.more > 0 ? scan.blockers.at(-1) : undefined;
  return blockedAmong(
    last && harmsPerPod(last) ? [{ ...last, kind: 'Namespace', name: namespace }] : scan.blockers,
    namespace,
  );
}

export function formatScan(record: ScanRecord): string {
  const { limit, request, blockers, more, blocked, autoscaled, mutation, unsafeTalos, ack, entry } = record;
  return JSON.stringify({
    version: 1,
    limit: formatQuantity(limit),
    request: formatQuantity(request),
    blockers: blockers.map(plainBlocker),
    more: more > 0 ? more : undefined,
    blocked: blocked?.length ? blocked : undefined,
    autoscaled: autoscaled?.length ? autoscaled : undefined,
    mutation,
    unsafeTalos,
    ack,
    entry,
  });
}

/** What is left of a record that must be made anew: admit's lists, under a limit that no settings ask for. */
export function outdatedScan(record: ScanRecord | undefined, namespace: string): string | null {
  const [blocked, autoscaled] = [blockedIn(record, namespace), record?.autoscaled];
  if (blocked.length === 0 && autoscaled === undefined) return null;
  return formatScan({ limit: 0n, request: 0n, blockers: [], more: 0, blocked, autoscaled });
}

export interface ScanInput {
  readonly namespace: Namespace;
  readonly settings: Settings;
  readonly findings: Findings;
  /** Whether our LimitRange exists, or may: true when that could not be read. */
  readonly defaultMayStand: boolean;
  readonly ours?: LimitRange | undefined;
  /** These two are null where a look found none, and absent where there was no look, so that the record is kept. */
  readonly mutation?: string | null | undefined;
  readonly unsafeTalos?: string | null | undefined;
}

/** The record to write; undefined when the Namespace has it already, or a partial scan found nothing. */
export function decideScan(input: ScanInput): ScanRecord | undefined {
  const { namespace, settings, findings } = input;
  const previous = readScan(namespace);
  const kept = previous !== undefined && !wasActedOn(previous, input) ? previous : undefined;
  const { blockers: keptBlockers, more: keptMore } = kept ?? { blockers: [], more: 0 };
  const found = new Set(findings.blockers.map(blockerKey));
  const all = [...findings.blockers, ...keptBlockers.filter((blocker) => !found.has(blockerKey(blocker)))];
  if (findings.gaps.length > 0 && all.length === 0) return undefined;

  const blockers = all.slice(0, LISTED_BLOCKERS);
  const total = Math.max(all.length, keptBlockers.length > 0 ? keptBlockers.length + keptMore : 0);
  const record = {
    limit: settings.limit,
    request: settings.request,
    blockers,
    more: total - blockers.length,
    blocked: blockedAmong([...findings.blockers, ...stillBlocked(previous, input, kept !== undefined)], namespace.name),
    autoscaled: stillAutoscaled(previous, findings),
    mutation: settings.probe ? latest(input.mutation, previous?.mutation) : undefined,
    unsafeTalos: latest(input.unsafeTalos, previous?.unsafeTalos),
    ack: readAck(namespace, settings.identity),
    entry: entryFor(namespace, settings, input.ours)?.text ?? spentEntry(previous, settings),
  };
  return previous !== undefined && saysTheSame(previous, record) ? undefined : record;
}

function latest(seen: string | null | undefined, recorded: string | undefined): string | undefined {
  return seen === undefined ? recorded : (seen ?? undefined);
}

/** What was on the list and may be out of sight now. An acknowledgement ends the hold, and with it these. */
function stillBlocked(previous: ScanRecord | undefined, input: ScanInput, isUnheeded: boolean): readonly Blocked[] {
  const { namespace, settings, findings } = input;
  const blocked = blockedIn(previous, namespace.name);
  if (findings.gaps.length > 0) return blocked;
  const state = readState(namespace, settings.identity);
  const isHeld = state.ok && state.value.hold !== undefined;
  const unheeded = isUnheeded && previous?.blockers.length ? blocked : [];
  const isCleared = (entry: Blocked): boolean =>
    entry.reason === 'DeniedByPolicy' && (findings.cleared ?? []).some((each) => isSame(each, entry));
  return [...unheeded, ...(isHeld ? blocked.filter((each) => outlastsItsSign(each) && !isCleared(each)) : [])];
}

/** A partial scan may have missed an autoscaler. */
function stillAutoscaled(previous: ScanRecord | undefined, { autoscaled = [], gaps }: Findings): string[] | undefined {
  const all = new Set([...autoscaled, ...((gaps.length > 0 && previous?.autoscaled) || [])]);
  return all.size > 0 ? [...all].sort() : undefined;
}

/** An entry that has done its work stays on record while it is in the settings, which saves a write. */
function spentEntry(previous: ScanRecord | undefined, settings: Settings): string | undefined {
  const isListed = isScanFor(previous, settings) && settings.acknowledge.some(({ text }) => text === previous.entry);
  return isListed ? previous.entry : undefined;
}

/** A figure that moves is no news, or every measurement would be a write. */
function saysTheSame(previous: ScanRecord, record: ScanRecord): boolean {
  const text = ({ blockers, mutation, ...rest }: ScanRecord): string =>
    formatScan({
      ...rest,
      mutation: mutation && 'found',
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
