import pMap from 'p-map';
import { groupBy } from '../core/base/group-by.js';
import { findManaged, type LimitRange, limitRangeSchema } from '../core/kube/limit-range.js';
import { type Namespace, namespaceSchema } from '../core/kube/objects.js';
import {
  assess,
  type Assessment,
  awaitsLowering,
  criteriaOf,
  evidenceFor,
  lastMeasured,
  type Scope,
  scopeOf,
  recordedDenials,
} from '../core/protect/assess.js';
import type { Evidence } from '../core/protect/evidence.js';
import { type Policies, resourceQuotaSchema } from '../core/protect/foreign.js';
import { type Targeting, targetingByRule, targetingOf } from '../core/protect/targets.js';
import type { Unchecked } from '../core/protect/extra-evidence.js';
import { probeNeed, type ProbeRequest } from '../core/protect/probe-need.js';
import { entriesOf } from '../core/protect/requests.js';
import { blockedIn, readScan } from '../core/protect/scan.js';
import type { Untargeted } from '../core/protect/untargeted.js';
import type { EvidenceReading } from './read-evidence.js';
import { describeUnknownKey, isEnabled, type Settings } from '../core/settings/settings.js';
import type { Cluster } from './cluster.js';
import { type Failure, failureOf } from './failure.js';
import type { ProbeResult } from './probe.js';
import { type InstallsListing, type Listing, parseObject, readList, readManagedLimitRange } from './read.js';

/** Where a ClusterReader reads. The audit answers for installs and evidence from what it has parsed already. */
export interface Sources {
  readonly cluster: Cluster;
  /** Told of every reading of the targets. */
  readonly untargeted?: Untargeted;
  readInstalls(settings: Settings): Promise<InstallsListing>;
  readEvidence(evidence: ReadonlyMap<string, Evidence>): Promise<EvidenceReading>;
  probe(request: ProbeRequest): Promise<ProbeResult>;
}

export interface Targeted {
  readonly namespace: Namespace;
  readonly targeting: Targeting;
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () => (reading ??= read());
}

/** Reads what the decisions take, of one namespace or of all: each thing once, and only when it is asked for. */
export class ClusterReader {
  /** What could not be read, and so may hide work. Gaps in the evidence are told apart, by `assess`. */
  readonly failures: Failure[] = [];
  private isManagedKnown = true;

  constructor(
    private readonly sources: Sources,
    readonly settings: Settings,
    private readonly only?: Namespace,
  ) {}

  readonly namespaces = once(async (): Promise<readonly Namespace[]> => {
    if (this.only !== undefined) return [this.only];
    const namespaces: Namespace[] = [];
    for await (const { items, first } of this.sources.cluster.list('Namespace')) {
      if (first) namespaces.length = 0;
      for (const object of items) namespaces.push(parseObject('Namespace', namespaceSchema, object));
    }
    return namespaces;
  });

  readonly targets = once(async (): Promise<Targeted[]> => {
    const remember = this.sources.untargeted?.beginReading(this.only === undefined);
    const targets = await this.readTargets();
    remember?.(targets);
    return targets;
  });

  private async readTargets(): Promise<Targeted[]> {
    const { only, settings, sources } = this;
    for (const key of settings.unknownKeys ?? [])
      this.failures.push({ message: describeUnknownKey(key), permanent: true });
    const byRule = only && targetingByRule(only, settings);
    if (only && byRule) return [{ namespace: only, targeting: byRule }];

    const [namespaces, installs] = await Promise.all([this.namespaces(), sources.readInstalls(settings)]);
    const targets = namespaces.map((namespace) => ({
      namespace,
      targeting: targetingOf(namespace, settings, installs),
    }));
    if (isEnabled(settings) && targets.some(({ targeting }) => targeting === 'unknown'))
      this.report(installs.failures, 'the targets are not all known: ');
    return targets;
  }

  /** Our LimitRange in a namespace. For one namespace it is fetched by name, so that a failed list stops no withdrawal. */
  readonly managed = once(async (): Promise<(namespace: string) => LimitRange | undefined> => {
    const { only, settings, sources } = this;
    if (only !== undefined) {
      const managed = await readManagedLimitRange(sources.cluster, only.name, settings.identity).catch(
        (error: unknown) => {
          this.isManagedKnown = false;
          this.report([failureOf(error)]);
        },
      );
      return () => managed ?? undefined;
    }
    const { items, gaps } = await this.limitRanges();
    this.isManagedKnown = gaps.length === 0;
    this.report(gaps);
    const byNamespace = groupBy(items, ({ metadata }) => metadata.namespace);
    return (namespace) => findManaged(byNamespace.get(namespace) ?? [], settings.identity);
  });

  /** The gaps are for the caller to report, since they matter only where a default is wanted. */
  readonly policies = once(async (): Promise<{ of(namespace: string): Policies; gaps: readonly Failure[] }> => {
    const query = { namespace: this.only?.name };
    const [limitRanges, quotas] = await Promise.all([
      this.limitRanges(),
      readList(this.sources.cluster, 'ResourceQuota', resourceQuotaSchema, query),
    ]);
    const known = limitRanges.gaps.length > 0 && this.only ? [(await this.managed())(this.only.name) ?? []].flat() : [];
    const limitRangesIn = groupBy([...limitRanges.items, ...known], ({ metadata }) => metadata.namespace);
    const quotasIn = groupBy(quotas.items, ({ metadata }) => metadata.namespace);
    return {
      of: (namespace) => ({ limitRanges: limitRangesIn.get(namespace) ?? [], quotas: quotasIn.get(namespace) ?? [] }),
      gaps: [...limitRanges.gaps, ...quotas.gaps],
    };
  });

  readonly limitRanges = once((): Promise<Listing<LimitRange>> =>
    readList(this.sources.cluster, 'LimitRange', limitRangeSchema, { namespace: this.only?.name }),
  );

  readonly scopes = once(async (): Promise<Scope[]> => {
    // For one namespace, its LimitRange is worth a request only once it may be targeted.
    const mayBeManaged = this.only === undefined || (await this.targets())[0]?.targeting !== 'untargeted';
    const [targets, managedIn] = await Promise.all([this.targets(), mayBeManaged ? this.managed() : () => undefined]);
    return targets.map((each) =>
      scopeOf({ ...each, settings: this.settings, managed: managedIn(each.namespace.name) }),
    );
  });

  /** Every namespace's assessment, and what each lacks. */
  async assess({
    isWanted = () => true,
    probes = true,
    namesDefaulted,
    onObject,
  }: AssessOptions = {}): Promise<Gathered> {
    const all = (await this.scopes()).map((scope) => ({ scope, evidence: evidenceFor(criteriaOf(scope)) }));
    const read = all.filter(({ scope }) => scope.isScanned && isWanted(scope));
    const byName = new Map(read.map(({ scope, evidence }) => [scope.namespace.name, evidence]));
    for (const { scope, evidence } of read) {
      evidence.addEarlierBlockers([...recordedDenials(scope), ...lastMeasured(scope)]);
      evidence.entries = entriesOf(scope.settings, scope.namespace.name);
      evidence.hasProbe = scope.settings.probe;
      evidence.blocked = blockedIn(readScan(scope.namespace), scope.namespace.name);
      evidence.namesDefaulted = namesDefaulted?.(scope) ?? false;
      evidence.onObject = onObject?.(scope.namespace.name);
    }
    const reading: EvidenceReading =
      read.length === 0 ? { failures: [], unchecked: [] } : await this.sources.readEvidence(byName);
    const failedLists = [...reading.failures];
    for (const { scope, evidence } of read) noteOutage(reading.metricsOutage, scope, evidence);
    if (!this.isManagedKnown) for (const { evidence } of read) evidence.addGap(MANAGED_UNKNOWN);
    const addGaps = (): void => {
      for (const { namespace = '', message } of failedLists) byName.get(namespace)?.addGap(message);
    };
    addGaps();
    const probed = new Map<Scope, ProbeResult | undefined>();
    const ask = async ({ scope, evidence }: (typeof read)[number]): Promise<void> => {
      const request = probeNeed(assess(scope, evidence, this.isManagedKnown));
      const fail = (error: unknown): undefined => void failedLists.push(failureOf(error, scope.namespace.name));
      const result = request && (await this.sources.probe(request).catch(fail));
      probed.set(scope, result);
      for (const blockerCause of result?.blockerCauses ?? []) evidence.addCause(blockerCause);
      evidence.needingDefault = result?.needingDefault ?? [];
    };
    if (probes) await pMap(read, ask, { concurrency: PARALLEL_PROBES });
    addGaps();

    const assessments = all.map(({ scope, evidence }) => ({
      ...assess(scope, evidence, this.isManagedKnown),
      mutation: probed.get(scope)?.mutation,
    }));
    const causes = new Map(failedLists.map((failure) => [failure.message, failure]));
    const gaps = assessments.flatMap(({ namespace, findings }) =>
      findings.gaps
        .filter((gap) => gap !== MANAGED_UNKNOWN)
        .map((gap) => ({ ...causes.get(gap), namespace: namespace.name, message: `the scan is partial: ${gap}` })),
    );
    const unprobed = [...probed.values()].find((result) => result?.unchecked)?.unchecked;
    return { assessments, gaps, unchecked: [...reading.unchecked, ...(unprobed ? [unprobed] : [])] };
  }

  private report(failures: readonly Failure[], prefix = ''): void {
    this.failures.push(...failures.map((failure) => ({ ...failure, message: prefix + failure.message })));
  }
}

function noteOutage(metricsOutage: string | undefined, scope: Scope, evidence: Evidence): void {
  evidence.isUnmeasured = metricsOutage !== undefined;
  if (evidence.isUnmeasured && awaitsLowering(scope))
    evidence.addGap(`a lower limit needs the pods' use: ${metricsOutage}`);
}

const PARALLEL_PROBES = 4;
const MANAGED_UNKNOWN = 'our LimitRange could not be read';

export interface Gathered {
  readonly assessments: readonly Assessment[];
  readonly gaps: readonly Failure[];
  readonly unchecked: readonly Unchecked[];
}

export interface AssessOptions {
  /** Where the workloads are read, of the namespaces that are scanned. */
  readonly isWanted?: (scope: Scope) => boolean;
  /** False for a look that leads to no write, and so needs no probe. */
  readonly probes?: boolean;
  /** Where every pod is judged in full, so that those with the default can be named. */
  readonly namesDefaulted?: (scope: Scope) => boolean;
  /** Gives what is to see each object of a namespace's evidence. */
  readonly onObject?: (namespace: string) => Evidence['onObject'];
}
