import pMap from 'p-map';
import { isStaleWrite } from '../../shared/cluster/api-error.js';
import { readList, understand } from '../../shared/cluster/read.js';
import type { InstanceTypes } from '../../shared/core/reserve/instance-types.js';
import { needInstanceTypes } from '../../shared/core/reserve/node-groups.js';
import {
  asksForReservations,
  groupsOfRelease,
  type Release,
  releaseSchema,
  RESERVE_ANNOTATION,
  resultsNameOf,
} from '../../shared/core/reserve/release.js';
import {
  type ConfigMap,
  configMapSchema,
  decideResults,
  RESULT_LABELS,
  type ResultsPlan,
} from '../../shared/core/reserve/results.js';
import { announce } from '../../shared/runtime/announce.js';
import { Coalescer } from '../../shared/runtime/coalescer.js';
import { backOff, type Context } from '../../shared/runtime/context.js';
import { emptyOutcome, failedOutcome, mergeOutcomes, type Outcome } from '../../shared/runtime/outcome.js';
import { deleteResults, subjectOf, writeResults } from './write.js';
import { toYaml } from './yaml.js';

type ReadTypes = () => Promise<InstanceTypes>;

const ATTEMPTS = 5;
const VISITS_AT_ONCE = 6;
const WARNINGS_AT_ONCE = 20;

/** Keeps the ConfigMap of each annotated HelmRelease, one run at a time for each release. Never throws. */
export class ResultsKeeper {
  private readonly runs = new Coalescer<Outcome>();

  constructor(
    private readonly context: Context,
    private readonly readTypes: ReadTypes,
  ) {}

  visit(namespace: string, release: string): Promise<Outcome> {
    return this.runs.run(`${namespace}/${release}`, () => this.converge(namespace, release));
  }

  sweep(): Promise<Outcome> {
    return this.runs.run('', () => this.visitUnsettled());
  }

  /** The lists only say where to look, so a settled cluster costs three requests however many releases it has. */
  private async visitUnsettled(): Promise<Outcome> {
    const { cluster } = this.context;
    const labelSelector = Object.entries(RESULT_LABELS)
      .map((label) => label.join('='))
      .join();
    const [releases, configMaps] = await Promise.all([
      readList(cluster, 'HelmRelease', releaseSchema),
      readList(cluster, 'ConfigMap', configMapSchema, { labelSelector }),
    ]);
    const byName = new Map(configMaps.items.map((each) => [`${each.metadata.namespace}/${each.metadata.name}`, each]));
    let types: Promise<InstanceTypes> | undefined;

    const visitIfUnsettled = async (release: Release): Promise<Outcome> => {
      const { name, namespace = '' } = release.metadata;
      try {
        const existing = byName.get(`${namespace}/${resultsNameOf(name)}`);
        const plan = await planFor(release, existing, () => (types ??= this.readTypes()));
        return plan.kind === 'keep' ? emptyOutcome() : await this.visit(namespace, name);
      } catch (error) {
        return failedOutcome(error, namespace);
      }
    };
    const outcomes = await pMap(releases.items, visitIfUnsettled, { concurrency: VISITS_AT_ONCE });
    return mergeOutcomes([...[...releases.gaps, ...configMaps.gaps].map((gap) => failedOutcome(gap)), ...outcomes]);
  }

  private async converge(namespace: string, release: string): Promise<Outcome> {
    const { cluster } = this.context;
    const name = resultsNameOf(release);
    if (name === undefined) return emptyOutcome();
    for (let attempt = 1; ; attempt++) {
      try {
        // The ConfigMap first: a write with its version then cannot overtake one based on a later release.
        const existing = await cluster.get('ConfigMap', { namespace, name });
        const object = await cluster.get('HelmRelease', { namespace, name: release });
        const plan = await planFor(
          object && understand('HelmRelease', releaseSchema, object),
          existing && understand('ConfigMap', configMapSchema, existing),
          this.readTypes,
        );
        return await this.carryOut(plan, namespace, name);
      } catch (error) {
        if (!isStaleWrite(error) || attempt >= ATTEMPTS) return failedOutcome(error, namespace);
        await backOff(this.context, attempt);
      }
    }
  }

  private async carryOut(plan: ResultsPlan, namespace: string, name: string): Promise<Outcome> {
    const { cluster, log } = this.context;
    const changed = (action: string, reason: string, message: string): Outcome => {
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
          await announce(this.context, subjectOf(plan.release), {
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
  readTypes: ReadTypes,
): Promise<ResultsPlan> {
  const read = release !== undefined && asksForReservations(release) ? groupsOfRelease(release) : undefined;
  const instanceTypes = read?.ok && needInstanceTypes(read.groups) ? await readTypes() : undefined;
  return decideResults({ release, existing, instanceTypes, toYaml });
}
