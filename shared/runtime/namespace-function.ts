import type { Context } from './context.js';
import type { Hint, IncomingEvent } from './event.js';
import type { Outcome } from './outcome.js';
import type { Survey } from './survey.js';

/** Where to look: these namespaces, or all. */
export type Scope = readonly string[] | 'cluster';

/** The shape that scan, apply and cleanup share. */
export interface NamespaceFunction {
  readonly name: 'scan' | 'apply' | 'cleanup';
  /** Event types that ask for a pass over the whole cluster. */
  readonly sweepsOn: readonly IncomingEvent['type'][];
  scopeOf(hint: Hint, context: Context): Scope | Promise<Scope>;
  /** The namespaces that may need a write. */
  suspects(survey: Survey): Promise<string[]>;
  /** `inDoubt` says that the scan just before it, in this process, was partial or failed. */
  visit(context: Context, namespace: string, inDoubt: boolean): Promise<Outcome>;
}
