import type { Kill } from '../kills/kill.js';
import type { Coverage } from '../kube/coverage.js';
import type { Unchecked } from '../protect/extra-evidence.js';
import type { NamespaceStatus } from '../protect/status.js';
import type { Finding } from './findings/rules.js';
import type { ObjectRef } from '../kube/object-ref.js';
import type { OomHandler } from '../kube/talos.js';
import type { Verdict } from './verdict.js';
import type { Victim } from '../analysis/victims.js';
import type { ReadError } from '../base/errors.js';
import type { Exposed } from '../kube/exposure.js';
import type { PodName } from '../analysis/killers.js';
import type { SizedContainer } from '../size/size.js';

/** What `headroom audit -o json` prints. */
export interface AuditReport {
  /** The command line adds these two. The cluster is absent where the input is files. */
  readonly time?: string;
  readonly cluster?: { readonly name: string; readonly server: string };
  readonly settings: { readonly limit: string; readonly request: string };
  readonly totals: Totals;
  /** Of the running pods in targeted namespaces, as they are now. */
  readonly coverage?: Coverage;
  /** Of the same pods, once each has been replaced after a reconcile. */
  readonly coverageAfter?: Coverage;
  /** How many of them, static pods included, each killer could take for another pod's excess. */
  readonly exposed?: Exposed;
  /** The measured containers of targeted namespaces, as `headroom size` gives them. Absent where there is none. */
  readonly containers?: readonly SizedContainer[];
  /** The namespaces that have no default yet, and that a reconcile would give one. Absent where there is none. */
  readonly awaitingDefault?: readonly string[];
  readonly namespaces: readonly AuditedNamespace[];
  readonly workloads: readonly AuditedWorkload[];
  readonly nodes: readonly AuditedNode[];
  readonly findings: readonly Finding[];
  /** With `--baseline`: the findings that it takes out of `findings`, and its entries that match none. */
  readonly baseline?: { readonly accepted: readonly Finding[]; readonly gone: readonly BaselineEntry[] };
  /** What was killed for memory, oldest first. The command line adds it from `findKills`. */
  readonly kills?: readonly Kill[];
  /** The subjects of the `not-rendered` findings, be they ignored or accepted. Absent where there is none. */
  readonly unrendered?: readonly ObjectRef[];
  readonly gaps: readonly Gap[];
  /** The extra evidence that a cluster does not serve or allow. Absent where there is none. */
  readonly unchecked?: readonly Unchecked[];
  /** Namespaces worth targeting, on a cluster where none is. */
  readonly suggested?: readonly string[];
}

/** An accepted finding. Its rule may be one that this release does not know. */
export interface BaselineEntry extends ObjectRef, Pick<Finding, 'container' | 'path'> {
  readonly rule: string;
}

/** Over targeted namespaces. */
export interface Totals {
  readonly namespaces: number;
  readonly workloads: number;
  readonly limitFreeWorkloads: number;
  readonly limitFreeContainers: number;
}

export interface AuditedNamespace extends Pick<NamespaceStatus, 'name' | 'reason' | 'message' | 'blockers'> {
  readonly status: NamespaceStatus['status'] | 'disabled';
  readonly coverage?: Coverage;
}

export interface AuditedWorkload extends ObjectRef {
  readonly verdict: Verdict;
  readonly pods: number;
  readonly limitFreeContainers: number;
  /** Set where it is `protected` only by a default that a new pod would not get. */
  readonly losesLimit?: boolean;
  /** Set where a limit would not make it safe: it uses more than it requests, or Talos would then kill any cgroup. */
  readonly atRiskAfter?: boolean;
}

export interface AuditedNode extends Pick<OomHandler, 'ordering' | 'note'> {
  readonly name: string;
  readonly osImage?: string | undefined;
  /** Its capacity. */
  readonly memoryBytes?: number;
  readonly controlPlane?: boolean;
  /** The first victim comes first. The last two hold only the measured pods, and `talos` is absent without that handler. */
  readonly killers: { readonly talos?: readonly PodName[] } & Readonly<
    Record<'eviction' | 'kernel', readonly PodName[]>
  >;
  /** How many of its pods are not measured. Absent where all are. */
  readonly unmeasured?: number;
  readonly victimsNow: readonly Victim[];
  readonly victimsAfter: readonly Victim[];
  /** Set where there are several victims and none is measured. */
  readonly orderUnknown?: boolean;
  /** From when on no victim is left, on a Talos version that then kills any cgroup. */
  readonly killsAnyCgroup?: 'now' | 'after';
}

/** Something that the audit could not see. */
export interface Gap extends ReadError {
  /** What the report lacks for it. */
  readonly effect: string;
  readonly mayHideBlockers: boolean;
}

/** Whether every node is known to run no Talos OOM handler. */
export function lacksHandler(nodes: readonly AuditedNode[]): boolean {
  return nodes.length > 0 && nodes.every(({ killers }) => killers.talos === undefined);
}
