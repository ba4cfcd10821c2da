import * as z from 'zod';
import {
  DEFAULTED_ANNOTATION,
  FIELD_MANAGER,
  RAISED_IN_PLACE_ANNOTATION,
  RESIZED_ANNOTATION,
} from '../core/kube/identity.js';
import { groupOf, infoOf, type Kind } from '../core/kube/kinds.js';
import { RESTART_UNDONE_ANNOTATION, RESTARTED_ANNOTATION } from '../core/rollout/pod.js';
import { parseAnswer, pathOf } from './api-cluster.js';
import { ApiError, type Call } from './api-error.js';
import { type KubeObject, kubeObjectSchema, type Ref } from './cluster.js';
import type { Request, Transport } from './transport.js';

/** Flux removes what other managers add to a template, which would restart the pods a second time. */
const RESTART_MANAGER = 'flux-client-side-apply';
const OWN = `fieldManager=${FIELD_MANAGER}`;
const DRY_RUN = `${OWN}&dryRun=All`;

/** The accounts in kube-system under which the built-in controllers create pods. */
const CONTROLLER_ACCOUNTS: ReadonlyMap<string | undefined, string> = new Map([
  ['ReplicaSet', 'replicaset-controller'],
  ['StatefulSet', 'statefulset-controller'],
  ['DaemonSet', 'daemon-set-controller'],
  ['ReplicationController', 'replication-controller'],
]);

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

export type ResourceAttributes = Call & { readonly kind: Kind };

/** The uid keeps a write from landing on a namesake. */
interface Instance extends Ref {
  readonly uid: string | undefined;
}

interface Versioned extends Ref {
  readonly resourceVersion?: string | undefined;
}

/** The calls that only a rollout makes. They are not on `Cluster`, so that no function can make them. */
export class PodActions {
  constructor(private readonly transport: Transport) {}

  async isAllowed({ verb, kind, namespace, subresource }: ResourceAttributes): Promise<boolean> {
    const { apiVersion, plural } = infoOf(kind);
    const call: Call = { verb: 'create', kind: 'SelfSubjectAccessReview' };
    const resourceAttributes = { verb, group: groupOf(apiVersion), resource: plural, subresource, namespace };
    const answer = await this.transport.text({ call, path: pathOf(call), body: { spec: { resourceAttributes } } });
    return parseAnswer(call, reviewSchema, answer).status.allowed;
  }

  /** The pod as admission would leave it. Policies often exempt administrators, so it is sent as its controller if allowed. */
  async tryCreate(namespace: string, pod: object, controllerKind: string | undefined): Promise<KubeObject> {
    const call: Call = { verb: 'create', kind: 'Pod', namespace };
    const account = CONTROLLER_ACCOUNTS.get(controllerKind);
    try {
      return await this.send(call, DRY_RUN, pod, { as: account && `system:serviceaccount:kube-system:${account}` });
    } catch (error) {
      if (!(error instanceof ApiError && /cannot (impersonate|create) resource/.test(error.detail))) throw error;
      return this.send(call, DRY_RUN, pod);
    }
  }

  async resize({ namespace, name, uid }: Instance, spec: object, { dryRun = false } = {}): Promise<KubeObject> {
    const call: Call = { verb: 'patch', kind: 'Pod', namespace, name, subresource: 'resize' };
    return this.send(call, dryRun ? DRY_RUN : OWN, { metadata: { uid }, spec }, { mergesLists: true });
  }

  markDefaulted(pod: Instance, containers: readonly string[]): Promise<void> {
    return this.annotate(pod, OWN, { [DEFAULTED_ANNOTATION]: containers.join(',') });
  }

  /** Under a manager of its own, for the same reason as `markRestartUndone`. */
  markRaised(pod: Instance, startedWith: string): Promise<void> {
    return this.annotate(pod, `${OWN}-requests`, { [RAISED_IN_PLACE_ANNOTATION]: startedWith });
  }

  markResized(pod: Instance, now: Date): Promise<void> {
    return this.annotate(pod, OWN, { [RESIZED_ANNOTATION]: now.toISOString() });
  }

  /** Under a manager of its own, since the time of the usual one tells when the pod was resized. */
  markRestartUndone(pod: Instance, now: Date): Promise<void> {
    return this.annotate(pod, `${OWN}-restart`, { [RESTART_UNDONE_ANNOTATION]: now.toISOString() });
  }

  /** A new value restarts the Deployment. The value that its old pod has, or none, takes it back to that pod. */
  async setRestartedAt(deployment: Versioned, value: string | undefined, overlap = 0): Promise<void> {
    const template = { metadata: { annotations: { [RESTARTED_ANNOTATION]: value ?? null } } };
    await this.patchDeployment(deployment, { template, ...(overlap > 0 && { minReadySeconds: overlap }) });
  }

  endOverlap(deployment: Ref): Promise<void> {
    return this.patchDeployment(deployment, { minReadySeconds: null });
  }

  /** Fails with 429 while a budget or an operator's webhook says no. */
  async evict({ namespace, name, uid }: Instance): Promise<void> {
    const call: Call = { verb: 'create', kind: 'Pod', namespace, name, subresource: 'eviction' };
    const deleteOptions = { preconditions: { uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
    await this.transport.text({ call, path: `${pathOf(call)}/eviction`, body, reportsBusy: true });
  }

  private async patchDeployment({ namespace, name, resourceVersion }: Versioned, spec: object): Promise<void> {
    const call: Call = { verb: 'patch', kind: 'Deployment', namespace, name };
    await this.send(call, `fieldManager=${RESTART_MANAGER}`, { metadata: { resourceVersion }, spec });
  }

  private async annotate({ namespace, name, uid }: Instance, search: string, annotations: object): Promise<void> {
    await this.send({ verb: 'patch', kind: 'Pod', namespace, name }, search, { metadata: { uid, annotations } });
  }

  private async send(
    call: Call,
    search: string,
    body: object,
    more?: Pick<Request, 'as' | 'mergesLists'>,
  ): Promise<KubeObject> {
    const path = `${pathOf(call)}${call.subresource ? `/${call.subresource}` : ''}?${search}`;
    return parseAnswer(call, kubeObjectSchema, await this.transport.text({ call, path, body, ...more }));
  }
}
