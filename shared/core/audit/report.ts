import type { NamespaceStatus } from '../status.js';
import type { Finding, Origin } from './findings/rules.js';
import type { Subject } from './subject.js';
import type { Handler } from './talos.js';
import type { Verdict } from './verdict.js';
import type { Victim } from './victims.js';

/** What `headroom audit -o json` prints. */
export interface AuditReport {
  readonly settings: { readonly limit: string; readonly request: string };
  readonly totals: Totals;
  readonly namespaces: readonly AuditedNamespace[];
  readonly workloads: readonly AuditedWorkload[];
  readonly nodes: readonly AuditedNode[];
  readonly findings: readonly Finding[];
  readonly gaps: readonly Gap[];
}

/** Over targeted namespaces. */
export interface Totals {
  readonly namespaces: number;
  readonly workloads: number;
  readonly limitFreeWorkloads: number;
  readonly limitFreeContainers: number;
}

export type AuditedNamespace = Pick<NamespaceStatus, 'name' | 'status' | 'reason' | 'message' | 'blockers'>;

export interface AuditedWorkload extends Subject {
  readonly verdict: Verdict;
  readonly pods: number;
  readonly limitFreeContainers: number;
}

export interface AuditedNode extends Pick<Handler, 'ordering' | 'note'> {
  readonly name: string;
  readonly osImage?: string | undefined;
  readonly victimsNow: readonly Victim[];
  readonly victimsAfter: readonly Victim[];
}

/** Something that the audit could not see. */
export interface Gap extends Partial<Origin> {
  /** The kind that could not be read, where it is one. */
  readonly kind?: string;
  readonly message: string;
  /** What the report lacks for it. */
  readonly effect: string;
  readonly mayHideBlockers: boolean;
}
