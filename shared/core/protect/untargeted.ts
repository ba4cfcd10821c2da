import type { Kind } from '../kube/kinds.js';
import type { Namespace } from '../kube/objects.js';
import { matchesSelector } from '../kube/selector.js';
import type { Settings } from '../settings/settings.js';
import { carriesOurKeys } from './cleanup.js';
import { helmReleaseSchema, releaseNamespace, type Targeting } from './targets.js';

interface Change {
  readonly kind: Kind;
  readonly name: string;
  readonly namespace: string;
  readonly object: unknown;
}

type Targets = readonly { readonly namespace: Namespace; readonly targeting: Targeting }[];

/**
 * The namespaces that a process last found untargeted and without our keys. No default stands in those, so a change in
 * them needs no look. Whatever targets one leads to a reconciliation, and to a write on its Namespace that every function hears of.
 */
export class Untargeted {
  private readonly findings = new Map<string, { readonly isUntargeted: boolean; readonly reading: number }>();
  private readings = 0;

  /** Call it before the targets are read, and its result with them, so that a slow reading cannot undo a later one. */
  beginReading(isOfAll: boolean): (targets: Targets) => void {
    const reading = ++this.readings;
    return (targets) => {
      for (const { namespace, targeting } of targets) {
        const isUntargeted = targeting === 'untargeted' && !carriesOurKeys(namespace);
        if ((this.findings.get(namespace.name)?.reading ?? 0) < reading)
          this.findings.set(namespace.name, { isUntargeted, reading });
      }
      if (isOfAll) for (const [name, found] of this.findings) if (found.reading < reading) this.findings.delete(name);
    };
  }

  /** Takes a Namespace that was just read. Its keys show where another process has been at work. */
  notice(namespace: Namespace): void {
    if (carriesOurKeys(namespace)) this.findings.set(namespace.name, { isUntargeted: false, reading: ++this.readings });
  }

  /** Whether a change is in such a namespace, and can neither target nor retire any. */
  canIgnore({ kind, name, namespace, object }: Change, { identity, helmReleaseSelector }: Settings): boolean {
    if (kind === 'Namespace' || !this.has(namespace)) return false;
    if (kind === 'LimitRange') return name !== identity.limitRange;
    if (kind !== 'HelmRelease' || helmReleaseSelector === undefined) return true;
    const release = helmReleaseSchema.safeParse(object).data;
    if (release === undefined || matchesSelector(helmReleaseSelector, release.metadata.labels)) return false;
    return this.has(releaseNamespace(release) ?? namespace);
  }

  private has(name: string): boolean {
    return this.findings.get(name)?.isUntargeted === true;
  }
}
