import * as z from 'zod';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import type { WatchEvent } from '../../shared/cluster/cluster.js';
import type { Kind } from '../../shared/core/kube/kinds.js';
import { ChangePredicate, keyOf } from '../../shared/core/protect/change-predicate.js';
import { asksForReservations, releaseSchema } from '../../shared/core/reserve/release.js';
import type { ObjectEvent } from '../../shared/reconcile/event.js';
import { type FunctionName, INSTALL_KINDS } from '../../shared/reconcile/function-spec.js';
import type { SettingsSource } from '../../shared/reconcile/settings-source.js';

/** A reference leaves the object out, so that the function looks for itself. */
export type Form = 'resource' | 'reference';

const generationSchema = z.object({ uid: z.string(), generation: z.number() }).partial();

/** Picks the changes that some functions would act on. It remembers nothing of harmless workloads. */
export class Filter {
  private readonly remembered = new Map<Kind, Map<string, string>>();
  private readonly fingerprints = new ChangePredicate();

  constructor(
    private readonly functions: readonly FunctionName[],
    private readonly settings: SettingsSource,
  ) {}

  /** The form in which to send a change, or undefined for one that is no news. */
  take(kind: Kind, { type, object }: WatchEvent): Form | undefined {
    const key = keyOf(object);
    const remembered = this.remembered.get(kind) ?? new Map<string, string>();
    this.remembered.set(kind, remembered);
    if (type === 'DELETED') this.fingerprints.forget(kind, key);
    const fingerprint = type === 'DELETED' ? undefined : this.fingerprintOf(kind, object);
    if (fingerprint === remembered.get(key)) return undefined;
    if (fingerprint === undefined) remembered.delete(key);
    else remembered.set(key, fingerprint);

    const { name = '', namespace = kind === 'Namespace' ? name : '' } = object.metadata;
    if (!this.isOfConcern(kind, name, namespace)) return undefined;
    const objectEvent = { kind, name, namespace, object, isUpdate: type === 'MODIFIED' };
    if (this.triggers(objectEvent)) return 'resource';
    // A function that has just started knows neither the current default nor the autoscalers, and would drop it.
    return this.triggers({ ...objectEvent, object: undefined }) ? 'reference' : undefined;
  }

  /** Every object of a kind that something is remembered of, as `namespace/name`. */
  keys(kind: Kind): Set<string> {
    return new Set([...(this.remembered.get(kind)?.keys() ?? []), ...this.fingerprints.keys(kind)]);
  }

  private fingerprintOf(kind: Kind, object: WatchEvent['object']): string | undefined {
    if (!this.functions.includes('reserve')) return this.fingerprints.of(kind, object, this.settings.last);
    const release = kind === 'HelmRelease' ? releaseSchema.safeParse(object).data : undefined;
    if (release === undefined || !asksForReservations(release)) return undefined;
    return JSON.stringify([generationSchema.safeParse(object.metadata).data, release.metadata.annotations]);
  }

  /** Our LimitRange matters wherever it is, and so do the kinds that decide which namespaces do. */
  private isOfConcern(kind: Kind, name: string, namespace: string): boolean {
    const settings = this.settings.last;
    if (kind === 'Namespace' || INSTALL_KINDS.some((each) => each === kind)) return true;
    return (
      (kind === 'LimitRange' && name === settings.identity.limitRange) ||
      this.fingerprints.concerns(namespace, settings)
    );
  }

  private triggers(objectEvent: ObjectEvent): boolean {
    const context = { settings: this.settings, lastAssessments: new Map() };
    return (
      this.functions.includes('reserve') ||
      MAIN_FUNCTIONS.some(
        (each) =>
          this.functions.includes(each.name) &&
          each.watches.includes(objectEvent.kind) &&
          each.keysFor(objectEvent, context).length > 0,
      )
    );
  }
}
