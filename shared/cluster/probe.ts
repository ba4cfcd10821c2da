import pMap from 'p-map';
import type { LocalObjectRef } from '../core/kube/owners.js';
import { OPERATORS_PODS } from '../core/protect/blocked.js';
import { quoteDenial } from '../core/protect/denial.js';
import { type Unchecked, unchecked } from '../core/protect/extra-evidence.js';
import type { ProbeRequest } from '../core/protect/probe-need.js';
import { imageOf, likenessOf, mutationIn, type ProbePods, probePodsOf, samplePods } from '../core/protect/probe.js';
import { denialFigures, type BlockerCause } from '../core/protect/causes.js';
import { ApiError, isDenial } from './api-error.js';
import type { Cluster, KubeObject } from './cluster.js';
import type { WorkloadKind } from '../core/kube/workload.js';

export interface ProbeResult {
  /** The workloads whose pods are denied with the default, and admitted with other memory settings. */
  readonly blockerCauses: readonly BlockerCause[];
  /** Those whose pods are denied without the default, and admitted with it. */
  readonly needingDefault?: readonly LocalObjectRef[];
  /** Null where none was found, and absent where that cannot be told. */
  readonly mutation?: string | null | undefined;
  /** Set where this account may not create pods. */
  readonly unchecked?: Unchecked;
}

interface AdmissionResult {
  readonly pod?: unknown;
  /** A policy's or a webhook's. The server's own refusals, as by a quota, say nothing of those. */
  readonly denial?: string;
}

interface Verdict extends AdmissionResult {
  readonly pods: ProbePods;
  readonly isDefaultAtFault: boolean;
  /** The answer to the pod without the default. Empty where that cannot be sent. */
  readonly plain: AdmissionResult;
}

/** What a whole probe has taught about a namespace, so that one dry run is enough from then on. */
interface Learnt {
  readonly key: string;
  /** The pod to send, and its denial where that has another cause than the default. */
  readonly pod: object;
  readonly denial: string | undefined;
  readonly needingDefault: readonly LocalObjectRef[];
}

const NOTHING: ProbeResult = { blockerCauses: [] };
const PARALLEL = 4;
/** Of the pods without a template one stands for its like, and this many are tried in a namespace. */
const MAX_PODS = 50;
/** A webhook that fails open is silent while it restarts, so one probe without its mutation proves little. */
const CLEAN_PROBES = 3;

const isForbidden = (error: unknown): boolean =>
  error instanceof ApiError && error.code === 403 && error.detail.includes('cannot create resource');

/** Asks the API server, by dry runs, what its admission makes of pods with the default. */
export class Prober {
  private readonly learnt = new Map<string, Learnt>();
  /** By namespace: how many more probes must find no mutation. */
  private readonly probesLeft = new Map<string, number>();
  private usual: { readonly key: string; readonly pod: object | undefined } | undefined;

  constructor(private readonly cluster: Cluster) {}

  /** Whether a whole probe is called for, at the cost of one dry run at most. A server that cannot say is asked again later. */
  async hasNews(request: ProbeRequest): Promise<boolean> {
    const { namespace, defaults, denials } = request;
    const learnt = this.learnt.get(namespace);
    const known = learnt?.key === keyOf(request) ? learnt : undefined;
    if (known === undefined && denials !== undefined) return true;
    const send = async (): Promise<AdmissionResult> => {
      const pod =
        known?.denial === undefined
          ? (known?.pod ?? this.usualSample(request))
          : samplePods(namespace, defaults, await this.imageIn(namespace))?.withDefault;
      return pod === undefined ? {} : this.ask(namespace, pod);
    };
    const answer = await send().catch(rethrowBugs);
    return answer?.denial !== undefined && answer.denial !== known?.denial;
  }

  /** Throws where the server cannot say. */
  async probe(request: ProbeRequest): Promise<ProbeResult> {
    const { namespace, scope } = request;
    if (this.cluster.dryRunPod === undefined) return NOTHING;
    try {
      if (scope === 'all' || (await this.hasNews(request))) return await this.probeAll(request);
    } catch (error) {
      if (!isForbidden(error)) throw error;
      const cause = 'this account may not create pods, which the probe does as a dry run';
      return { ...NOTHING, unchecked: unchecked('Pod', cause) };
    }
    const learnt = this.learnt.get(namespace);
    return learnt?.key === keyOf(request) ? { ...NOTHING, needingDefault: learnt.needingDefault } : NOTHING;
  }

  /** Most namespaces share one default, so a resync builds few of these. */
  private usualSample(request: ProbeRequest): object | undefined {
    const key = keyOf(request);
    if (this.usual?.key !== key) this.usual = { key, pod: samplePods('', request.defaults)?.withDefault };
    return this.usual.pod;
  }

  private async probeAll(request: ProbeRequest): Promise<ProbeResult> {
    const { namespace, defaults } = request;
    const trySample = async (image?: string): Promise<Verdict[]> => {
      const pods = samplePods(namespace, defaults, image);
      return pods === undefined ? [] : [await this.judge(pods, request)];
    };
    const isBlind = ({ denial, isDefaultAtFault }: Verdict): boolean => denial !== undefined && !isDefaultAtFault;
    let samples = await trySample();
    const workloads = await this.workloadsIn(request);
    // Many clusters allow images from their own registries only.
    const image = samples.some(isBlind) && ((await this.imageIn(namespace)) ?? imageOf(workloads[0]?.withDefault));
    if (image) samples = await trySample(image);
    const verdicts = [
      ...samples,
      ...(await pMap(workloads, (pods) => this.judge(pods, request), { concurrency: PARALLEL })),
    ];

    const blockerCauses = verdicts
      .filter(({ isDefaultAtFault }) => isDefaultAtFault)
      .map(({ pods, denial = '' }): BlockerCause => ({
        in: pods.subject,
        maker: samples.some(isBlind) || isBare(pods) ? OPERATORS_PODS : undefined,
        reason: 'DeniedByPolicy',
        figures: denialFigures(quoteDenial(denial)?.quote ?? 'a policy denies it', defaults),
      }));
    const needingDefault = verdicts
      .filter(({ pod, plain }) => pod !== undefined && plain.denial !== undefined)
      .map(({ pods: { subject } }) => ({ kind: subject.kind, name: subject.name }));
    const standIn = verdicts.find(({ pod }) => pod !== undefined) ?? verdicts[0];
    // What was found may yet fail to be recorded, so it is asked again.
    if (standIn === undefined || blockerCauses.length > 0) this.learnt.delete(namespace);
    else {
      const denial = isBlind(standIn) ? standIn.denial : undefined;
      this.learnt.set(namespace, { key: keyOf(request), pod: standIn.pods.withDefault, denial, needingDefault });
    }
    return { blockerCauses, needingDefault, mutation: this.mutationAmong(verdicts, request) };
  }

  private mutationAmong(verdicts: readonly Verdict[], { namespace, defaults }: ProbeRequest): ProbeResult['mutation'] {
    const admitted = verdicts.filter(({ plain }) => plain.pod !== undefined);
    if (admitted.length === 0) return undefined;
    const found = admitted.map(({ plain, pods }) => mutationIn(plain.pod, pods, defaults)).find(Boolean);
    const left = found === undefined ? (this.probesLeft.get(namespace) ?? 0) - 1 : CLEAN_PROBES;
    if (left > 0) this.probesLeft.set(namespace, left);
    else this.probesLeft.delete(namespace);
    return left > 0 ? found : null;
  }

  private async judge(pods: ProbePods, { namespace, hasLimitRange }: ProbeRequest): Promise<Verdict> {
    const isAdmitted = async (pod: object): Promise<boolean> => (await this.ask(namespace, pod)).pod !== undefined;
    const answer = await this.ask(namespace, pods.withDefault);
    const plain = hasLimitRange ? {} : await this.ask(namespace, pods.without);
    const isDefaultAtFault =
      answer.denial !== undefined &&
      (plain.pod !== undefined || (await isAdmitted(pods.withZero)) || (await isAdmitted(pods.withSmall)));
    return { ...answer, pods, plain, isDefaultAtFault };
  }

  private async imageIn(namespace: string): Promise<string | undefined> {
    for await (const { items } of this.cluster.list('Pod', { namespace })) return imageOf(items[0]);
    return undefined;
  }

  private async ask(namespace: string, pod: object): Promise<AdmissionResult> {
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
  private async workloadsIn({ namespace, defaults, entries, kinds }: ProbeRequest): Promise<ProbePods[]> {
    const templates: ProbePods[] = [];
    const pods = new Map<string, ProbePods>();
    const add = (kind: WorkloadKind, object: KubeObject): void => {
      const likeness = kind === 'Pod' ? likenessOf(object) : undefined;
      if (likeness !== undefined && (pods.has(likeness) || pods.size >= MAX_PODS)) return;
      const found = probePodsOf(kind, object, defaults, entries);
      if (found === undefined) return;
      if (likeness === undefined) templates.push(found);
      else pods.set(likeness, found);
    };
    for (const kind of kinds)
      for await (const { items } of this.cluster.list(kind, { namespace })) for (const each of items) add(kind, each);
    return [...templates, ...pods.values()];
  }
}

/** Such a pod stands for others, whose names are not known. */
function isBare({ subject }: ProbePods): boolean {
  return subject.kind === 'Pod' && subject.controller === undefined;
}

function keyOf({ defaults, denials }: ProbeRequest): string {
  return `${defaults.limit}/${defaults.request}/${denials}`;
}

function rethrowBugs(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}
