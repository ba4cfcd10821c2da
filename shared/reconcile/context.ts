import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.js';
import type { Sources } from '../cluster/cluster-reader.js';
import { Prober } from '../cluster/probe.js';
import type { Kind } from '../core/kube/kinds.js';
import { readEvidence } from '../cluster/read-evidence.js';
import { type Listing, readInstalls, readList } from '../cluster/read.js';
import { type Node, nodeSchema } from '../core/kube/node.js';
import { formatSelector, type Selector } from '../core/kube/selector.js';
import type { LastAssessment } from '../core/protect/event-filter.js';
import type { ProbeRequest } from '../core/protect/probe-need.js';
import { Untargeted } from '../core/protect/untargeted.js';
import type { Log } from '../telemetry/log.js';
import { Contention } from './contention.js';
import type { SettingsSource } from './settings-source.js';
import { sharedRead } from './work-queue.js';
import type { Unchecked } from '../core/protect/extra-evidence.js';
import type { ClusterGauges } from '../telemetry/cluster-gauges.js';

/** Everything impure that a function needs. */
export interface Context extends Sources {
  readonly settings: SettingsSource;
  readonly log: Log;
  /** By namespace. Good enough to drop a harmless event, never to write. */
  readonly lastAssessments: Map<string, LastAssessment>;
  readonly untargeted: Untargeted;
  readonly contention: Contention;
  /** The extra kinds whose absence has been logged. */
  readonly loggedUnchecked: Set<Kind>;
  /** What this process last saw of the nodes' Talos versions. No decision rests on it. */
  readonly lastSeen: { unsafeTalos?: string | null | undefined; nodes?: readonly Node[] };
  /** Absent in a command, which has no metrics. */
  readonly gauges?: ClusterGauges;
  readNodes(): Promise<Listing<Node>>;
  probeHasNews(request: ProbeRequest): Promise<boolean>;
  newId(): string;
  now(): Date;
  /** Waits between half of this time and all of it. The jitter keeps replicas from moving in step. */
  pause(milliseconds: number): Promise<void>;
  /** Waits this long, without keeping the process alive. */
  waitInBackground(milliseconds: number): Promise<void>;
}

/** All that an event is filtered by. */
export type FilterContext = Pick<Context, 'settings' | 'lastAssessments'>;

export function createContext(cluster: Cluster, settings: SettingsSource, log: Log): Context {
  const installs = sharedRead((selector: Selector | undefined) => readInstalls(cluster, selector));
  const nodes = sharedRead(() => readList(cluster, 'Node', nodeSchema));
  const prober = new Prober(cluster);
  return {
    cluster,
    settings,
    log,
    lastAssessments: new Map(),
    untargeted: new Untargeted(),
    contention: new Contention(),
    loggedUnchecked: new Set(),
    readInstalls: ({ helmReleaseSelector }) => installs(formatSelector(helmReleaseSelector ?? []), helmReleaseSelector),
    readEvidence: (evidence) => readEvidence(cluster, evidence),
    lastSeen: {},
    readNodes: () => nodes('', undefined),
    probe: (request) => prober.probe(request),
    probeHasNews: (request) => prober.hasNews(request),
    newId: randomUUID,
    now: () => new Date(),
    pause: (milliseconds) => sleep((milliseconds * (1 + Math.random())) / 2),
    waitInBackground: (milliseconds) => sleep(milliseconds, undefined, { ref: false }),
  };
}

/** Says once for each kind that it cannot be read. */
export function logOnce(unchecked: readonly Unchecked[], { log, loggedUnchecked }: Context): void {
  for (const { kind, message } of unchecked) {
    if (!loggedUnchecked.has(kind)) log.info({ kind }, message);
    loggedUnchecked.add(kind);
  }
}
