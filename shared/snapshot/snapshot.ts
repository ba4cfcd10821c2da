import type * as z from 'zod';
import { Prober, type ProbeResult } from '../cluster/probe.js';
import { type EvidenceReading, outageIn } from '../cluster/read-evidence.js';
import type { Unchecked } from '../core/protect/extra-evidence.js';
import type { ProbeRequest } from '../core/protect/probe-need.js';
import type { Cluster, KubeObject, Page, Query } from '../cluster/cluster.js';
import { type Failure, failureOf } from '../cluster/failure.js';
import { MemoryCluster } from '../cluster/memory-cluster.js';
import type { AuditInput } from '../core/audit/audit.js';
import type { OptionalEvidence } from '../core/audit/optional-evidence.js';
import type { Gap } from '../core/audit/report.js';
import { isRecord, parseWith } from '../core/base/json.js';
import type { Kind } from '../core/kube/kinds.js';
import { defaultsOf, limitRangeSchema } from '../core/kube/limit-range.js';
import type { PodUsage } from '../core/kube/pod-metrics.js';
import { namespaceSchema } from '../core/kube/objects.js';
import { type Evidence, isEvidenceKind } from '../core/protect/evidence.js';
import { resourceQuotaSchema } from '../core/protect/foreign.js';
import { helmReleaseSchema, packageSchema, packageSourceSchema } from '../core/protect/targets.js';
import type { Settings } from '../core/settings/settings.js';
import { Inventory } from './inventory.js';

/** The kinds that the functions read for themselves. */
const SCHEMAS: Partial<Record<Kind, z.ZodType>> = {
  Namespace: namespaceSchema,
  LimitRange: limitRangeSchema,
  ResourceQuota: resourceQuotaSchema,
  Package: packageSchema,
  PackageSource: packageSourceSchema,
  HelmRelease: helmReleaseSchema,
};

/** The API server gives it to every Namespace. */
export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** A copy of what was read. A list that failed fails here again, so the functions lack what they would lack on the cluster. */
export class Snapshot extends MemoryCluster {
  readonly inventory = new Inventory();
  readonly failures = new Map<Kind, unknown>();
  /** A cluster's objects that the inventory could not take. */
  readonly unreadable: (Failure & { readonly kind: Kind })[] = [];
  readonly unchecked: Unchecked[] = [];
  /** False where a cluster's Namespaces could not be listed. */
  knowsNamespaces = true;
  private readonly inhabited = new Set<string>();
  /** The namespaces in which a LimitRange gives a memory default on the cluster itself, whatever the dry run does. */
  private readonly hadLimitRange = new Set<string | undefined>();
  private readonly probed = new Map<string, Promise<ProbeResult>>();
  private minor: Promise<number | undefined> | undefined;

  /** `live` is the cluster that it is a copy of, for the questions that only a server can answer. */
  constructor(readonly live?: Cluster) {
    super();
  }

  override async *list(kind: Kind, query?: Query): AsyncGenerator<Page> {
    if (this.failures.has(kind)) throw this.failures.get(kind);
    yield* super.list(kind, query);
  }

  /** Takes an object of a file, which no API server has checked. Gives the objection to one that it leaves out. */
  addChecked(kind: Kind, object: KubeObject): string | undefined {
    const schema = SCHEMAS[kind];
    const parsed = schema && parseWith(schema, object);
    return parsed?.ok === false ? parsed.problem : this.add(kind, object);
  }

  add(kind: Kind, object: KubeObject): string | undefined {
    const read = this.inventory.readerOf(kind);
    const problem = read?.(object);
    if (read === undefined) this.load(kind, kind === 'HelmRelease' ? withoutValues(object) : object);
    if (kind === 'LimitRange' && defaultsOf(limitRangeSchema.safeParse(object).data))
      this.hadLimitRange.add(object.metadata.namespace);
    if (object.metadata.namespace && problem === undefined) this.inhabited.add(object.metadata.namespace);
    return problem;
  }

  /** Adds a bare Namespace wherever an object lives in one that is not known, and for each of `more`. */
  implyNamespaces(more: readonly string[] = []): void {
    const known = new Set(this.peek('Namespace').map(({ metadata }) => metadata.name));
    for (const name of new Set([...this.inhabited, ...more]))
      if (!known.has(name)) this.load('Namespace', { metadata: { name, labels: { [NAME_LABEL]: name } } });
  }

  /** What `readEvidence` does on a cluster, from the inventory. */
  readonly readEvidence = async (evidence: ReadonlyMap<string, Evidence>): Promise<EvidenceReading> => {
    const { sources, warnings, usage, memoryTargets, autoscalers, custom } = this.inventory;
    const failed = [...this.failures].filter(([kind]) => isNeeded(kind));
    const failures = [...evidence].flatMap(([namespace, sink]) => {
      // These come first, since they say which pods are worth keeping.
      for (const warning of warnings.in(namespace)) sink.addWarning(warning);
      for (const each of usage.in(namespace)) sink.addUsage(each);
      for (const each of memoryTargets.in(namespace)) sink.addMemoryTargets(each);
      for (const each of autoscalers.in(namespace)) sink.addAutoscaler(each);
      for (const source of sources.in(namespace)) sink.addWorkload(source);
      for (const { certain } of custom.in(namespace)) for (const workload of certain) sink.addWorkload(workload);
      return [
        ...failed.map(([, error]) => failureOf(error, namespace)),
        ...this.unreadable.filter((each) => each.namespace === namespace && isNeeded(each.kind)),
      ];
    });
    for (const sink of evidence.values())
      if (sink.dependsOnVersion) sink.minor = await (this.minor ??= this.live?.minorVersion?.());
    return { failures, unchecked: [], metricsOutage: outageIn(this.failures.get('PodMetrics')) };
  };

  /** Asked once for each namespace, however often the dry run scans it, and so as the cluster is now. */
  readonly probe = (request: ProbeRequest): Promise<ProbeResult> => {
    const found = this.probed.get(request.namespace) ?? this.probeLive(request);
    this.probed.set(request.namespace, found);
    return found;
  };

  private async probeLive(request: ProbeRequest): Promise<ProbeResult> {
    const isForbidden = (): boolean => this.unchecked.some(({ kind }) => kind === 'Pod');
    if (this.live === undefined || isForbidden()) return { blockerCauses: [] };
    const hasLimitRange = request.hasLimitRange || this.hadLimitRange.has(request.namespace);
    const result = await new Prober(this.live).probe({ ...request, hasLimitRange });
    if (result.unchecked && !isForbidden()) this.unchecked.push(result.unchecked);
    return result;
  }
}

function isNeeded(kind: Kind): boolean {
  return isEvidenceKind(kind) && kind !== 'PodMetrics';
}

function withoutValues({ metadata, spec }: KubeObject): KubeObject {
  return {
    metadata: { ...metadata, annotations: undefined },
    spec: isRecord(spec) ? { ...spec, values: undefined } : spec,
  };
}

/** What an audit starts from, whether it was a cluster or files. */
export interface AuditSource extends Pick<AuditInput, 'originOf' | 'unrendered'> {
  readonly snapshot: Snapshot;
  readonly settings: Settings;
  readonly gaps: readonly Gap[];
  readonly optional: OptionalEvidence;
  /** From kubelets. The functions never see them, so they sharpen the report and change no status. */
  readonly stats: readonly PodUsage[];
}
