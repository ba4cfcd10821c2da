import { listAll } from '../../shared/cluster/cluster.js';
import { failureOf } from '../../shared/cluster/failure.js';
import { parseObject, readList } from '../../shared/cluster/read.js';
import { type ConfigMap, configMapSchema } from '../../shared/core/kube/objects.js';
import type { InstanceTypes } from '../../shared/core/reserve/instance-types.js';
import { needInstanceTypes } from '../../shared/core/reserve/node-groups.js';
import { mayHavePools } from '../../shared/core/reserve/pool.js';
import {
  asksForReservations,
  groupsOfRelease,
  type Release,
  releaseNameOf,
  releaseSchema,
  RESERVE_ANNOTATION,
  resultsNameOf,
} from '../../shared/core/reserve/release.js';
import { decideResults, RESULT_LABELS, type ResultsPlan } from '../../shared/core/reserve/results.js';
import { recordEvent } from '../../shared/reconcile/record-event.js';
import type { Reconciler, Resync } from '../../shared/reconcile/reconciler.js';
import { RESERVE } from './spec.js';
import type { Context } from '../../shared/reconcile/context.js';
import { type Change, emptyOutcome, failedOutcome, type Outcome } from '../../shared/reconcile/outcome.js';
import { deleteResults, involvedObjectOf, writeResults } from './write.js';
import { toYaml } from '../../shared/files/write-yaml.js';
import { retryOnConflict } from '../../shared/reconcile/retry.js';

type ReadTypes = () => Promise<InstanceTypes>;

const WARNINGS_AT_ONCE = 20;

/** Keeps the ConfigMap of each annotated HelmRelease. */
export function createResultsReconciler(context: Context, readTypes: ReadTypes): Reconciler {
  const results = new ResultsReconciler(context, readTypes);
  return {
    ...RESERVE,
    keysFor({ kind, namespace, name }) {
      if (kind === 'VirtualMachineClusterInstancetype') return 'cluster';
      const release = kind === 'HelmRelease' ? name : releaseNameOf(name);
      return release === undefined || resultsNameOf(release) === undefined ? [] : [`${namespace}/${release}`];
    },
    findOutOfDate: (resync) => results.findOutOfDate(resync),
    reconcile(_context, key) {
      const [namespace = '', release = ''] = key.split('/');
      return retryOnConflict(context, () => results.converge(namespace, release)).catch((error: unknown) =>
        failedOutcome(error, namespace),
      );
    },
  };
}

class ResultsReconciler {
  constructor(
    private readonly context: Context,
    private readonly readTypes: ReadTypes,
  ) {}

  /** The lists only say where to look, so a settled cluster costs three requests however many releases it has. */
  async findOutOfDate({ failures }: Resync): Promise<string[]> {
    const { cluster } = this.context;
    const labelSelector = Object.entries(RESULT_LABELS)
      .map((label) => label.join('='))
      .join();
    const [releases, configMaps] = await Promise.all([
      readList(cluster, 'HelmRelease', releaseSchema),
      readList(cluster, 'ConfigMap', configMapSchema, { labelSelector }),
    ]);
    failures.push(...releases.gaps, ...configMaps.gaps);
    const byName = new Map(configMaps.items.map((each) => [`${each.metadata.namespace}/${each.metadata.name}`, each]));
    let types: Promise<InstanceTypes> | undefined;

    const keys: string[] = [];
    for (const release of releases.items) {
      const { name, namespace = '' } = release.metadata;
      try {
        const existing = byName.get(`${namespace}/${resultsNameOf(name)}`);
        const plan = await planFor(release, existing, releases.items, () => (types ??= this.readTypes()));
        if (plan.kind !== 'keep') keys.push(`${namespace}/${name}`);
      } catch (error) {
        failures.push(failureOf(error, namespace));
      }
    }
    return keys;
  }

  async converge(namespace: string, release: string): Promise<Outcome> {
    const { cluster } = this.context;
    const name = resultsNameOf(release);
    if (name === undefined) return emptyOutcome();
    // The ConfigMap first: a write with its version then cannot overtake one based on a later release.
    const existing = await cluster.get('ConfigMap', { namespace, name });
    const object = await cluster.get('HelmRelease', { namespace, name: release });
    const parsed = object && parseObject('HelmRelease', releaseSchema, object);
    const hasPools = parsed && asksForReservations(parsed) && !parsed.pool && mayHavePools(release);
    const others = hasPools ? await listAll(cluster, 'HelmRelease', { namespace }) : [];
    const plan = await planFor(
      parsed,
      existing && parseObject('ConfigMap', configMapSchema, existing),
      others.flatMap((each) => releaseSchema.safeParse(each).data ?? []),
      this.readTypes,
    );
    return this.execute(plan, namespace, name);
  }

  private async execute(plan: ResultsPlan, namespace: string, name: string): Promise<Outcome> {
    const { cluster, log } = this.context;
    const changed = (action: Change['action'], reason: Change['reason'], message: string): Outcome => {
      log.info({ namespace, action, reason }, message);
      return { changes: [{ namespace, action, reason, message }], failures: [] };
    };
    switch (plan.kind) {
      case 'keep':
        return emptyOutcome();
      case 'nameTaken':
        // Not an Event: without a ConfigMap of ours there is nowhere to remember having recorded it.
        log.warn(
          { namespace, reason: 'NameTaken' },
          `ConfigMap ${name} is not Headroom's; rename or delete it to get results`,
        );
        return emptyOutcome();
      case 'delete':
        await deleteResults(cluster, plan.existing);
        return changed(
          'removed',
          'NotRequested',
          `deleted ConfigMap ${name}: its release lacks ${RESERVE_ANNOTATION}=true`,
        );
      case 'write':
        await writeResults(cluster, name, plan);
        for (const message of plan.warnings.slice(0, WARNINGS_AT_ONCE))
          await recordEvent(this.context, involvedObjectOf(plan.release), {
            type: 'Warning',
            reason: 'InvalidNodeGroup',
            message,
          });
        return changed(
          'reserved',
          plan.warnings.length > 0 ? 'InvalidNodeGroup' : 'Calculated',
          `wrote ConfigMap ${name}`,
        );
    }
  }
}

async function planFor(
  release: Release | undefined,
  existing: ConfigMap | undefined,
  releases: readonly Release[],
  readTypes: ReadTypes,
): Promise<ResultsPlan> {
  const read = release !== undefined && asksForReservations(release) ? groupsOfRelease(release) : undefined;
  const instanceTypes = read?.ok && needInstanceTypes(read.groups) ? await readTypes() : undefined;
  return decideResults({ release, existing, releases, instanceTypes, toYaml });
}
