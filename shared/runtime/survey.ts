import { listAll } from '../cluster/cluster.js';
import { readOurLimitRanges, understand } from '../cluster/read.js';
import { type Namespace, namespaceSchema } from '../core/objects.js';
import { isEnabled, type Settings } from '../core/settings.js';
import { type Targeting, targetingOf } from '../core/targets.js';
import type { Context } from './context.js';
import { unknownTarget } from './visit.js';

export interface Targeted {
  readonly namespace: Namespace;
  readonly targeting: Targeting;
}

/**
 * One cheap look at the whole cluster, shared by the functions of a pass. It only picks the namespaces worth a
 * visit: every write rests on that visit's own reads.
 */
export class Survey {
  /** What could not be read, and so may hide work. */
  readonly gaps = new Set<string>();
  private targeted: Promise<Targeted[]> | undefined;
  private ours: ReturnType<typeof readOurLimitRanges> | undefined;

  constructor(
    readonly context: Context,
    readonly settings: Settings,
  ) {}

  namespaces(): Promise<Targeted[]> {
    return (this.targeted ??= this.readNamespaces());
  }

  /** Without asking whether they are targeted. */
  async bareNamespaces(): Promise<Namespace[]> {
    return (await listAll(this.context.cluster, 'Namespace')).map((object) =>
      understand('Namespace', namespaceSchema, object),
    );
  }

  ourLimitRanges(): ReturnType<typeof readOurLimitRanges> {
    return (this.ours ??= readOurLimitRanges(this.context.cluster, this.settings.identity));
  }

  private async readNamespaces(): Promise<Targeted[]> {
    const { context, settings } = this;
    const [namespaces, installs] = await Promise.all([this.bareNamespaces(), context.readInstalls(settings)]);
    const targeted = namespaces.map((namespace) => ({
      namespace,
      targeting: targetingOf(namespace, settings, installs),
    }));
    if (isEnabled(settings) && targeted.some(({ targeting }) => targeting === 'unknown'))
      for (const gap of installs.gaps) this.gaps.add(unknownTarget(gap));
    return targeted;
  }
}
