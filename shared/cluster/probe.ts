import pMap from 'p-map';
import { quoteDenial } from '../core/protect/denial.js';
import { type Unchecked, unchecked } from '../core/protect/extra-evidence.js';
import type { ProbeRequest } from '../core/protect/probe-need.js';
import { mutationIn, type ProbePods, probePodsOf, samplePods } from '../core/protect/probe.js';
import { denialFigures, type Sighting } from '../core/protect/sightings.js';
import { ApiError, isDenial } from './api-error.js';
import type { Cluster } from './cluster.js';

export interface ProbeResult {
  /** The workloads whose pods are denied with the default, and admitted with other memory settings. */
  readonly sightings: readonly Sighting[];
  /** Null where none was found, and absent where that cannot be told. */
  readonly mutation?: string | null;
  /** Set where this account may not create pods. */
  readonly unchecked?: Unchecked;
}

interface Answer {
  readonly pod?: unknown;
  /** A policy's or a webhook's. The server's own refusals, as by a quota, say nothing of those. */
  readonly denial?: string;
}

interface Verdict extends Answer {
  readonly pods: ProbePods;
  readonly isDefaultAtFault: boolean;
  readonly mutation: string | undefined;
}

const NOTHING: ProbeResult = { sightings: [] };
const PARALLEL = 4;

const isForbidden = (error: unknown): boolean =>
  error instanceof ApiError && error.code === 403 && error.detail.includes('cannot create resource');

/** Asks the API server, by dry runs, what its admission makes of pods with the default. */
export class Prober {
  /** By namespace, where the usual sample is denied for another cause: a pod that is admitted, or else that denial. */
  private readonly samples = new Map<
    string,
    { readonly key: string; readonly pod: object; readonly denial?: string | undefined }
  >();

  constructor(private readonly cluster: Cluster) {}

  /** One dry run. A server that cannot say now is asked again at the next resync. */
  async isSampleDenied(request: ProbeRequest): Promise<boolean> {
    const { namespace, defaults } = request;
    const known = this.samples.get(namespace);
    const { pod, denial } =
      known?.key === keyOf(request) ? known : { pod: samplePods(namespace, defaults)?.withDefault, denial: undefined };
    const answer = pod && (await this.ask(namespace, pod).catch(rethrowBugs));
    return answer?.denial !== undefined && answer.denial !== denial;
  }

  /** Throws where the server cannot say. */
  async probe(request: ProbeRequest): Promise<ProbeResult> {
    const { namespace, defaults, extent, hasLimitRange } = request;
    const sample = samplePods(namespace, defaults);
    if (this.cluster.dryRunPod === undefined || sample === undefined) return NOTHING;
    if (extent === 'sample' && !(await this.isSampleDenied(request))) return NOTHING;
    let first: Verdict;
    try {
      first = await this.judge(sample, request);
    } catch (error) {
      if (!isForbidden(error)) throw error;
      return {
        ...NOTHING,
        unchecked: unchecked('Pod', 'this account may not create pods, which the probe does as a dry run'),
      };
    }
    const others = await pMap(await this.workloadsIn(request), (pods) => this.judge(pods, request), {
      concurrency: PARALLEL,
    });
    const verdicts = [first, ...others];

    const standIn = others.find(({ pod }) => pod !== undefined) ?? first;
    if (first.denial === undefined || first.isDefaultAtFault) this.samples.delete(namespace);
    else this.samples.set(namespace, { key: keyOf(request), pod: standIn.pods.withDefault, denial: standIn.denial });
    return {
      sightings: verdicts
        .filter(({ isDefaultAtFault }) => isDefaultAtFault)
        .map(({ pods, denial = '' }) => ({
          in: pods.subject,
          reason: 'DeniedByPolicy',
          figures: denialFigures(quoteDenial(denial)?.quote ?? 'a policy denies it', defaults),
        })),
      ...(!hasLimitRange && { mutation: verdicts.find(({ mutation }) => mutation)?.mutation ?? null }),
    };
  }

  private async judge(pods: ProbePods, { namespace, defaults, hasLimitRange }: ProbeRequest): Promise<Verdict> {
    const isAdmitted = async (pod: object): Promise<boolean> => (await this.ask(namespace, pod)).pod !== undefined;
    const answer = await this.ask(namespace, pods.withDefault);
    const plain = hasLimitRange ? undefined : (await this.ask(namespace, pods.without)).pod;
    const isDefaultAtFault =
      answer.denial !== undefined &&
      (plain !== undefined || (await isAdmitted(pods.withZero)) || (await isAdmitted(pods.withSmall)));
    return { ...answer, pods, isDefaultAtFault, mutation: mutationIn(plain, pods, defaults) };
  }

  private async ask(namespace: string, pod: object): Promise<Answer> {
    try {
      return { pod: await this.cluster.dryRunPod?.(namespace, pod) };
    } catch (error) {
      if (!(error instanceof ApiError) || isForbidden(error)) throw error;
      if (isDenial(error)) return { denial: error.detail };
      if ([400, 403, 409, 422].includes(error.code)) return {};
      throw error;
    }
  }

  /** Gathered first, so that no list stays open while the server is asked. */
  private async workloadsIn({ namespace, defaults, kinds }: ProbeRequest): Promise<ProbePods[]> {
    const found = new Map<string, ProbePods>();
    for (const kind of kinds) {
      for await (const { items } of this.cluster.list(kind, { namespace })) {
        for (const pods of items.flatMap((object) => probePodsOf(kind, object, defaults) ?? [])) {
          // An operator's pods are alike, so one stands for all.
          const { kind, name } = (pods.subject.kind === 'Pod' && pods.subject.controller) || pods.subject;
          found.set(`${kind}/${name}`, pods);
        }
      }
    }
    return [...found.values()];
  }
}

function keyOf({ defaults }: ProbeRequest): string {
  return `${defaults.limit}/${defaults.request}`;
}

function rethrowBugs(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}
